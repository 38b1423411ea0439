# A YOLO11 neck and head on MobileNetV3-Large. With a few hundred labelled pictures,
# a backbone that starts from ImageNet learns far sooner than one that starts from nothing.
nc: 10
backbone:
  - [-1, 1, TorchVision, [160, mobilenet_v3_large, null, true, 3, true]]
  - [0, 1, Index, [40, 7]] # 1: stride 8
  - [0, 1, Index, [112, 13]] # 2: stride 16
  - [0, 1, Index, [160, 16]] # 3: stride 32
  - [-1, 1, SPPF, [128, 5]] # 4
head:
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [[-1, 2], 1, Concat, [1]]
  - [-1, 1, C3k2, [96, false]] # 7
  - [-1, 1, nn.Upsample, [null, 2, nearest]]
  - [[-1, 1], 1, Concat, [1]]
  - [-1, 1, C3k2, [64, false]] # 10
  - [-1, 1, Conv, [64, 3, 2]]
  - [[-1, 7], 1, Concat, [1]]
  - [-1, 1, C3k2, [96, false]] # 13
  - [-1, 1, Conv, [96, 3, 2]]
  - [[-1, 4], 1, Concat, [1]]
  - [-1, 1, C3k2, [128, false]] # 16
  - [[10, 13, 16], 1, Detect, [nc]]
