"""A face researcher's script on OpenCV and ONNX Runtime: python photos_script.py FOLDER YUNET NETWORK.

It prints how many of the pairs in FOLDER/pairs.txt it gets right. Both libraries use all cores.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

PLACES = [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
BATCH = 32


def crop(path, detector):
    image = cv2.imread(str(path))
    detector.setInputSize(image.shape[1::-1])
    faces = detector.detect(image)[1]
    off_centre = faces[:, :2] + faces[:, 2:4] / 2 - np.array(image.shape[1::-1]) / 2
    points = faces[np.hypot(*off_centre.T).argmin(), 4:14].reshape(5, 2) @ [1, 1j]
    turn, shift = np.linalg.lstsq(np.column_stack([points, np.ones(5)]), np.array(PLACES) @ [1, 1j])[0]
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return cv2.warpAffine(image, matrix, (112, 112))


def main(folder, yunet, network):
    lines = [line.split() for line in Path(folder, "pairs.txt").read_text().splitlines()]
    folds, lines = int(lines[0][0]), lines[1:]
    genuine = np.array([len(line) == 3 for line in lines])
    pairs = [(line[:2], line[::2] if len(line) == 3 else line[2:]) for line in lines]
    pairs = [[f"{name}/{name}_{int(number):04}.jpg" for name, number in pair] for pair in pairs]
    names = sorted({name for pair in pairs for name in pair})
    detector = cv2.FaceDetectorYN.create(yunet, "", (320, 320), 0.6)
    session, embeddings = onnxruntime.InferenceSession(network), {}
    for start in range(0, len(names), BATCH):
        some = names[start : start + BATCH]
        crops = [crop(Path(folder, name), detector) for name in some]
        batch = cv2.dnn.blobFromImages(crops, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
        found = session.run(None, {session.get_inputs()[0].name: batch})[0]
        embeddings |= zip(some, found / np.linalg.norm(found, axis=1, keepdims=True), strict=True)
    scores = np.array([embeddings[one] @ embeddings[other] for one, other in pairs])
    right = (scores >= scores[:, None]) == genuine
    fold = np.arange(len(pairs)) * folds // len(pairs)
    print(sum(right[right[:, fold != k].sum(axis=1).argmax(), fold == k].sum() for k in range(folds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
