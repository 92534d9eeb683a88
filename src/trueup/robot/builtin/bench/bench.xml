<mujoco model="bench">
  <!-- One servo and a point mass. At zero the pendulum hangs down. -->
  <compiler angle="radian"/>
  <option timestep="0.005" gravity="0 0 -9.80665"/>

  <worldbody>
    <light pos="0 -1 1" dir="0 1 -1"/>
    <body name="pendulum" pos="0 0 0.3">
      <inertial pos="0 0 -0.1" mass="0.3" diaginertia="1e-9 1e-9 1e-9"/>
      <joint name="joint" axis="0 1 0" armature="0.0018"/>
      <geom type="capsule" fromto="0 0 0 0 0 -0.1" size="0.004" contype="0" conaffinity="0"/>
      <geom type="sphere" pos="0 0 -0.1" size="0.02" contype="0" conaffinity="0"/>
    </body>
  </worldbody>

  <actuator>
    <position name="joint" joint="joint" kp="1"/>
  </actuator>
</mujoco>
