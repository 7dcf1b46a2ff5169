"""Play a GLB by the glTF specification, sharing no code with the writer."""

import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation

COMPONENTS = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Glb:
    def __init__(self, path):
        data = path.read_bytes()
        magic, version, length, text_length = struct.unpack_from("<4sIII", data)
        assert (magic, version, length) == (b"glTF", 2, len(data))
        self.json, self.binary = json.loads(data[20 : 20 + text_length]), data[28 + text_length :]
        self.mesh = self.json["meshes"][0]
        self.attributes = {name: self.array(k) for name, k in self.mesh["primitives"][0]["attributes"].items()}
        self.targets = np.array([self.array(target["POSITION"]) for target in self.mesh["primitives"][0]["targets"]])

    def _view(self, holder, component):
        view = self.json["bufferViews"][holder["bufferView"]]
        return np.frombuffer(self.binary[view["byteOffset"] :][: view["byteLength"]], COMPONENTS[component])

    def array(self, index):
        accessor = self.json["accessors"][index]
        values = np.zeros((accessor["count"], WIDTHS[accessor["type"]]))
        if "bufferView" in accessor:
            values[:] = self._view(accessor, accessor["componentType"]).reshape(values.shape)
        if sparse := accessor.get("sparse"):
            rows = self._view(sparse["indices"], sparse["indices"]["componentType"])
            values[rows] = self._view(sparse["values"], accessor["componentType"]).reshape(len(rows), -1)
        return values / (255 if accessor.get("normalized") else 1)

    def curve(self, kind):
        """Times, and a row of values for each."""
        animation = self.json["animations"][0]
        channel = next(channel for channel in animation["channels"] if channel["target"]["path"] == kind)
        sampler = animation["samplers"][channel["sampler"]]
        times = self.array(sampler["input"])[:, 0]
        return times, self.array(sampler["output"]).reshape(len(times), -1)

    def morphed(self, weights):
        return self.attributes["POSITION"] + np.tensordot(weights, self.targets, 1)

    def skinned(self, points, quaternion):
        """With the skin's second joint turned."""
        skin = self.json["skins"][0]
        unbinding = self.array(skin["inverseBindMatrices"])[1].reshape(4, 4).T
        local = points @ unbinding[:3, :3].T + unbinding[:3, 3]
        turned = Rotation.from_quat(quaternion).apply(local) + self.json["nodes"][skin["joints"][1]]["translation"]
        share = np.sum(self.attributes["WEIGHTS_0"] * (self.attributes["JOINTS_0"] == 1), axis=1, keepdims=True)
        return points + share * (turned - points)
