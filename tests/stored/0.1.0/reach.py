import trueup


class Reach(trueup.Task):
    seconds = 0.5

    def rewards(self):
        return {"near": 1 - abs(self.world.q - 0.3).mean(axis=1)}
