"""The friction, the size and the tracker noise of the loose objects that robot.toml lists."""

from dataclasses import replace

import numpy as np

from trueup.arrays import Ints
from trueup.policy.readings import Readings
from trueup.robot.mjcf.contacts import object_friction
from trueup.robot.robot import Robot
from trueup.sim.effects.effect import Effect
from trueup.sim.objects import GraspRegion
from trueup.sim.parameter_batch import ParameterBatch


class Objects(Effect):
    @classmethod
    def needed(cls, robot: Robot, values: ParameterBatch) -> bool:
        return robot.holding and bool(robot.config.objects)

    def configure(self) -> None:
        model, expand, values = self.model, self.batch.expand, self.values
        for name in self.robot.config.objects:
            body, size = model.body(name), values[f"object.{name}.size"]
            geoms = np.flatnonzero(model.geom_bodyid == body.id)
            friction = values[f"object.{name}.friction"][:, None]
            if (friction != object_friction(self.robot.model.compiled, name)).any():
                # Otherwise the greater of two geoms' frictions would hold, whatever this one is.
                expand("geom_priority")[:, geoms] = max(model.geom_priority.max(), 1)
                expand("geom_friction")[:, geoms, 0] = friction
            if (size != 1).any():
                nodes = model.body_bvhadr[body.id] + np.arange(model.body_bvhnum[body.id])
                for field in ("geom_size", "geom_pos", "geom_aabb"):
                    expand(field)[:, geoms] *= size[:, None, None]
                expand("geom_rbound")[:, geoms] *= size[:, None]
                expand("bvh_aabb")[:, nodes] *= size[:, None, None]
                expand("body_inertia")[:, body.id] *= size[:, None] ** 2

    def place(self, ids: Ints) -> None:
        """Start larger objects further apart and higher, so that they overlap nothing."""
        state, region = self.state, GraspRegion(self.robot)
        growth = (
            np.transpose([state.values[f"object.{x}.size"] for x in state.robot.config.objects]) - 1
        )
        outwards = region.places - region.centre + [0.0, 0.0, region.diameter / 2]
        positions, velocities = state.objects.positions(), state.objects.velocities()
        positions[ids] += growth[ids, :, None].clip(min=0) * outwards
        state.objects.put(positions, velocities)

    def read(self, readings: Readings) -> Readings:
        state = self.state
        noise = np.transpose(
            [state.values[f"object.{x}.noise"] for x in state.robot.config.objects]
        )
        positions = state.objects.positions()
        error = noise[..., None] * self.random.normal(size=positions.shape)
        return replace(readings, objects=positions + error)
