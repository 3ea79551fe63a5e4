"""Python's mcap, rosbags and evo read what partsight writes, and partsight replays what they write."""

import io
import json
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from evo.tools import file_interface
from mcap.reader import make_reader
from PIL import Image
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

import bags

BINARY = sys.argv.pop(1)
SAMPLE = Path(__file__).parent.parent / "data" / "v1" / "recording.mcap"
ROS = get_typestore(Stores.ROS2_JAZZY)
DEPTH_PREAMBLE_BYTES = 12


def partsight(*arguments: str | Path) -> None:
    subprocess.run([BINARY, *arguments], check=True, timeout=120)


def picture(data: Any) -> Any:
    return np.asarray(Image.open(io.BytesIO(data.tobytes())))


class Interoperability(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def read(self, path: Path) -> dict[str, list[Any]]:
        """Each topic's messages, held against ROS's own definitions, after both readers have opened the file."""
        topics = defaultdict(list)
        with path.open("rb") as file:
            for schema, channel, record in make_reader(file, validate_crcs=True).iter_messages():
                assert schema
                embedded = get_typestore(Stores.EMPTY)
                embedded.register(get_types_from_msg(schema.data.decode(), schema.name))
                self.assertEqual(embedded.hash_rihs01(schema.name), ROS.hash_rihs01(schema.name))
                message = ROS.deserialize_cdr(record.data, schema.name)
                self.assertEqual(bytes(ROS.serialize_cdr(message, schema.name)), record.data)
                topics[channel.topic].append(message)
        with AnyReader([path]) as bag:
            messages = [bag.deserialize(data, connection.msgtype) for connection, _, data in bag.messages()]
        self.assertEqual(len(messages), sum(map(len, topics.values())))
        return topics

    def check_replay(self, source: Path) -> None:
        """Recording a replay again shows what partsight made of it."""
        partsight("record", source, "--out", self.folder / "copy.mcap")
        topics = self.read(self.folder / "copy.mcap")
        streams = ["color/image_raw/compressed", "aligned_depth_to_color/image_raw/compressedDepth", "imu"]
        frames = list(zip(*(topics[f"/camera/{name}"] for name in streams), strict=True))
        self.assertEqual(len(frames), bags.FRAMES)
        self.assertEqual(list(topics["/camera/color/camera_info"][0].k), bags.MATRIX)
        for index, (colour, depth, imu) in enumerate(frames):
            self.assertEqual(colour.header.stamp.sec * 10**9 + colour.header.stamp.nanosec, bags.stamp_ns(index))
            self.assertLess(np.abs(picture(colour.data).astype(int) - bags.colour(index)).mean(), 2)
            np.testing.assert_equal(picture(depth.data[DEPTH_PREAMBLE_BYTES:]), bags.WALL_M * 1000)
            force = imu.linear_acceleration
            np.testing.assert_allclose([force.x, force.y, force.z], bags.FORCE_IN_CAMERA, atol=1e-9)

    def test_a_ros2_bag_replays_and_is_recorded(self) -> None:
        bags.write_ros2(self.folder / "bag")
        self.check_replay(self.folder / "bag")

    def test_a_converted_ros1_bag_replays_and_is_recorded(self) -> None:
        bags.write_ros1(self.folder / "bag.mcap")
        self.check_replay(self.folder / "bag.mcap")

    def test_the_pose_and_the_parts_are_standard_messages(self) -> None:
        topics = self.read(SAMPLE)
        self.assertEqual(topics["/partsight/state"][0].data, "locked")
        self.assertEqual(topics["/partsight/pose"][0].pose.position.y, 2)
        self.assertEqual(topics["/tf"][0].transforms[0].transform.translation.z, -0.5)
        clear, *markers = topics["/partsight/parts"][0].markers
        self.assertEqual(clear.action, clear.DELETEALL)
        names = [marker.text for marker in markers if marker.type == marker.TEXT_VIEW_FACING]
        self.assertEqual(names, ["-Q1", 'Ü"2 missing', "(007)"])
        self.assertEqual({marker.pose.position.z for marker in markers}, {0.75})

    def test_evo_reads_the_trajectory(self) -> None:
        bags.write_ros2(self.folder / "bag")
        trajectory, overlays = self.folder / "trajectory.txt", self.folder / "overlays.jsonl"
        partsight("run", self.folder / "bag", "--trajectory", trajectory, "--overlays", overlays)
        self.assertEqual(len([json.loads(line) for line in overlays.read_text().splitlines()]), bags.FRAMES)
        path = file_interface.read_tum_trajectory_file(trajectory)
        is_valid, details = path.check()
        self.assertTrue(is_valid, details)
        self.assertGreater(path.num_poses, 0.9 * bags.FRAMES)
        moved_m = (np.linalg.inv(path.poses_se3[0]) @ path.poses_se3[-1])[:3, 3]
        np.testing.assert_allclose(moved_m, [bags.STEP_M * (path.num_poses - 1), 0, 0], atol=0.02)


if __name__ == "__main__":
    unittest.main()
