<!--
  A small biped with MicroDuck's joints and mass distribution. The figures (joints, masses,
  inertias, sole size, poses) come from Pollen Robotics' MicroDuck,
  https://github.com/pollen-robotics/microduck_rl. The shapes and the camera's position are ours.

  SI units. With every joint at zero, all body frames have x forward, y left and z up.
-->
<mujoco model="duck">
  <compiler angle="radian" autolimits="true" inertiafromgeom="false"/>
  <option timestep="0.005" integrator="implicitfast"/>

  <default>
    <!-- A Dynamixel XL330 at 7.4 V with a firmware P gain of 200; kv is its back-EMF. -->
    <default class="xl330">
      <joint damping="0.0054" frictionloss="0.0048" armature="0.0018"/>
      <position kp="0.554" kv="0.0477" forcerange="-0.963 0.963" ctrlrange="-10 10"/>
      <site size="0.003" group="4"/>
    </default>
    <default class="visual">
      <geom type="capsule" contype="0" conaffinity="0" group="2" material="yellow"/>
      <default class="servo">
        <geom material="dark"/>
      </default>
    </default>
    <!-- With no affinity of their own, these touch the floor but never each other. -->
    <default class="collision">
      <geom type="ellipsoid" contype="1" conaffinity="0" material="yellow"/>
      <default class="shin">
        <geom type="capsule" size="0.008" material="orange"/>
      </default>
      <!-- From 20 mm behind the ankle to 34 mm ahead of it. -->
      <default class="sole">
        <geom type="box" pos="0.007 0 0.004" size="0.027 0.0205 0.004" material="orange"
              condim="3" priority="1" friction="1"/>
      </default>
    </default>
  </default>

  <asset>
    <material name="yellow" rgba="1 0.85 0.25 1"/>
    <material name="orange" rgba="1 0.5 0.1 1"/>
    <material name="dark" rgba="0.15 0.15 0.17 1"/>
  </asset>

  <visual>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.35 0.35 0.35" specular="0 0 0"/>
  </visual>

  <worldbody>
    <light pos="0.5 0.3 1.5" dir="-0.5 -0.3 -1.5" diffuse="0.45 0.45 0.45"/>
    <geom name="floor" type="plane" size="0 0 0.05" rgba="0.55 0.65 0.7 1"/>

    <body name="trunk" pos="0 0 0.12" childclass="xl330">
      <inertial pos="-0.0226 0 0.0028" mass="0.19922" diaginertia="1240e-7 1459e-7 1154e-7"/>
      <freejoint name="root"/>
      <site name="imu" pos="-0.021 0 -0.0147"/>
      <geom name="trunk_collision" class="collision" pos="-0.008 0 0.003" size="0.052 0.04 0.038"/>
      <geom name="tail" class="visual" type="ellipsoid" pos="-0.054 0 0.021" euler="0 0.7 0"
            size="0.022 0.018 0.008"/>

      <body name="left_hip" pos="0.006 0.0175 -0.005">
        <inertial pos="0.001 0 -0.0169" mass="0.02304" diaginertia="34e-7 42e-7 23e-7"/>
        <joint name="left_hip_yaw" axis="0 0 -1" range="-0.436332 0.523599"/>
        <geom class="servo" type="box" pos="0.001 0 -0.017" size="0.013 0.01 0.014"/>
        <body name="left_hip_bracket" pos="0.0165 0 -0.0125">
          <inertial pos="-0.0083 0.0148 0" mass="0.00619" diaginertia="7e-7 9e-7 12e-7"/>
          <joint name="left_hip_roll" axis="1 0 0" range="-0.383972 0.383972"/>
          <geom class="servo" fromto="0 0 0 -0.0185 0.025 0" size="0.006"/>
          <body name="left_thigh" pos="-0.0185 0.025 0">
            <inertial pos="-0.0229 0.0135 -0.0068" mass="0.04821"
                      diaginertia="104e-7 198e-7 169e-7"/>
            <joint name="left_hip_pitch" axis="0 1 0" range="-1.570796 1.570796"/>
            <geom class="visual" fromto="-0.004 0.006 0 -0.031 0.006 -0.016" size="0.014"/>
            <body name="left_shin" pos="-0.0358 -0.004 -0.022">
              <inertial pos="0 0.0095 -0.0319" mass="0.02158" diaginertia="53e-7 43e-7 22e-7"/>
              <joint name="left_knee" axis="0 -1 0" range="-1.570796 1.570796"/>
              <geom name="left_shin_collision" class="shin"
                    fromto="0 0.0095 0 0 0.0095 -0.042"/>
              <body name="left_foot" pos="0 0.026 -0.042">
                <inertial pos="0.0062 -0.0157 -0.0137" mass="0.03002"
                          diaginertia="59e-7 77e-7 112e-7"/>
                <joint name="left_ankle" axis="0 1 0" range="-1.570796 1.570796"/>
                <geom class="visual" type="ellipsoid" pos="0.003 -0.0155 -0.012"
                      size="0.02 0.015 0.01" material="orange"/>
                <!-- The sole's underside, below the ankle, cambered by 5 degrees. -->
                <frame pos="0 -0.0141 -0.0238" euler="0.0873 0 0">
                  <geom name="left_foot_collision" class="sole"/>
                  <site name="left_foot"/>
                </frame>
              </body>
            </body>
          </body>
        </body>
      </body>

      <body name="neck" pos="0.026 0.0145 0.0324">
        <inertial pos="0 -0.0142 0.025" mass="0.03684" diaginertia="173e-7 164e-7 31e-7"/>
        <joint name="neck_pitch" axis="0 -1 0" range="-1.570796 1.047198"/>
        <geom class="visual" fromto="0 -0.0145 -0.004 0 -0.0145 0.05" size="0.013"/>
        <body name="neck_bracket" pos="0 0 0.05">
          <inertial pos="0 -0.0145 0.0117" mass="0.00572" diaginertia="11e-7 5e-7 10e-7"/>
          <joint name="head_pitch" axis="0 1 0" range="-1.570796 1.570796"/>
          <geom class="visual" fromto="0 -0.0145 0 0 -0.0145 0.0187" size="0.013"/>
          <body name="head_base" pos="0 -0.0145 0.0187">
            <inertial pos="-0.0002 -0.005 0.0178" mass="0.0486" diaginertia="70e-7 81e-7 96e-7"/>
            <joint name="head_yaw" axis="0 0 1" range="-2.967060 2.967060"/>
            <body name="head" pos="-0.0179 0 0.0145">
              <inertial pos="0.0325 0.0012 0.0046" mass="0.18877"
                        diaginertia="1499e-7 2541e-7 3208e-7"/>
              <joint name="head_roll" axis="-1 0 0" range="-0.436332 0.436332"/>
              <site name="head_camera" pos="0.072 0 0.014"/>
              <geom name="head_collision" class="collision" pos="0.027 0 0.007"
                    size="0.046 0.038 0.032"/>
              <geom name="beak_collision" class="collision" pos="0.068 0 -0.004"
                    size="0.03 0.024 0.008" material="orange"/>
              <geom name="left_eye" class="visual" type="sphere" pos="0.054 0.024 0.018"
                    size="0.006" material="dark"/>
              <geom name="right_eye" class="visual" type="sphere" pos="0.054 -0.024 0.018"
                    size="0.006" material="dark"/>
            </body>
          </body>
        </body>
      </body>

      <body name="right_hip" pos="0.006 -0.0175 -0.005">
        <inertial pos="0.001 0 -0.0169" mass="0.02304" diaginertia="34e-7 42e-7 23e-7"/>
        <joint name="right_hip_yaw" axis="0 0 -1" range="-0.523599 0.436332"/>
        <geom class="servo" type="box" pos="0.001 0 -0.017" size="0.013 0.01 0.014"/>
        <body name="right_hip_bracket" pos="0.0165 0 -0.0125">
          <inertial pos="-0.0083 -0.0148 0" mass="0.00619" diaginertia="7e-7 9e-7 12e-7"/>
          <joint name="right_hip_roll" axis="1 0 0" range="-0.383972 0.383972"/>
          <geom class="servo" fromto="0 0 0 -0.0185 -0.025 0" size="0.006"/>
          <body name="right_thigh" pos="-0.0185 -0.025 0">
            <inertial pos="-0.0229 -0.0135 -0.0068" mass="0.04821"
                      diaginertia="104e-7 198e-7 169e-7"/>
            <joint name="right_hip_pitch" axis="0 -1 0" range="-1.570796 1.570796"/>
            <geom class="visual" fromto="-0.004 -0.006 0 -0.031 -0.006 -0.016" size="0.014"/>
            <body name="right_shin" pos="-0.0358 0.004 -0.022">
              <inertial pos="0 -0.0095 -0.0319" mass="0.02158" diaginertia="53e-7 43e-7 22e-7"/>
              <joint name="right_knee" axis="0 1 0" range="-1.570796 1.570796"/>
              <geom name="right_shin_collision" class="shin"
                    fromto="0 -0.0095 0 0 -0.0095 -0.042"/>
              <body name="right_foot" pos="0 -0.026 -0.042">
                <inertial pos="0.0062 0.0157 -0.0137" mass="0.03003"
                          diaginertia="59e-7 77e-7 112e-7"/>
                <joint name="right_ankle" axis="0 -1 0" range="-1.570796 1.570796"/>
                <geom class="visual" type="ellipsoid" pos="0.003 0.0155 -0.012"
                      size="0.02 0.015 0.01" material="orange"/>
                <!-- The sole's underside, below the ankle, cambered by 5 degrees. -->
                <frame pos="0 0.0141 -0.0238" euler="-0.0873 0 0">
                  <geom name="right_foot_collision" class="sole"/>
                  <site name="right_foot"/>
                </frame>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <position name="left_hip_yaw" joint="left_hip_yaw" class="xl330"/>
    <position name="left_hip_roll" joint="left_hip_roll" class="xl330"/>
    <position name="left_hip_pitch" joint="left_hip_pitch" class="xl330"/>
    <position name="left_knee" joint="left_knee" class="xl330"/>
    <position name="left_ankle" joint="left_ankle" class="xl330"/>
    <position name="neck_pitch" joint="neck_pitch" class="xl330"/>
    <position name="head_pitch" joint="head_pitch" class="xl330"/>
    <position name="head_yaw" joint="head_yaw" class="xl330"/>
    <position name="head_roll" joint="head_roll" class="xl330"/>
    <position name="right_hip_yaw" joint="right_hip_yaw" class="xl330"/>
    <position name="right_hip_roll" joint="right_hip_roll" class="xl330"/>
    <position name="right_hip_pitch" joint="right_hip_pitch" class="xl330"/>
    <position name="right_knee" joint="right_knee" class="xl330"/>
    <position name="right_ankle" joint="right_ankle" class="xl330"/>
  </actuator>

  <!-- One row each for the trunk (qpos only), left leg, neck and head, and right leg. -->
  <keyframe>
    <key name="home"
         qpos="0 0 0.1171 1 0 0 0
               0 -0.0873 -0.4579 -0.0049 0.453
               0.3491 0.3491 0 0
               0 0.0873 0.4579 0.0049 -0.453"
         ctrl="0 -0.0873 -0.4579 -0.0049 0.453
               0.3491 0.3491 0 0
               0 0.0873 0.4579 0.0049 -0.453"/>
    <key name="seated"
         qpos="0 0 0.0611 1 0 0 0
               0 0 -0.4079 1.35 0
               0.3491 0.3491 0 0
               0 0 0.4079 -1.35 0"
         ctrl="0 0 -0.4079 1.35 0
               0.3491 0.3491 0 0
               0 0 0.4079 -1.35 0"/>
  </keyframe>
</mujoco>
