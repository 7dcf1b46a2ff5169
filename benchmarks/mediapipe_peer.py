"""The peer for `fit`: MediaPipe Face Mesh with irises, landmarks only. It runs in an environment of its own."""

import sys

import cv2
import mediapipe

capture, frames, faces = cv2.VideoCapture(sys.argv[1]), 0, 0
with mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True) as model:
    delivered, bgr = capture.read()
    while delivered:
        frames += 1
        faces += model.process(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)).multi_face_landmarks is not None
        delivered, bgr = capture.read()
print(f"{faces} faces in {frames} frames")
