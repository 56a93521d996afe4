"""A convolutional network whose input is prepared on the CPU or, once mended, on the GPU. usage: images.py [mended]"""
import sys

import torch
from torch import nn
from torch.cuda import nvtx

torch.set_num_threads(2)
blocks = [nn.Sequential(nn.Conv2d(width, 64, 3, 2, 1), nn.BatchNorm2d(64), nn.ReLU()) for width in (3, 64, 64, 64)]
model = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 10)).cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.01)
images = torch.randint(256, (64, 3, 224, 224), dtype=torch.uint8)
labels = torch.randint(10, (64,), device="cuda")

for _ in range(80):
    with nvtx.range("step"):
        with nvtx.range("normalise"):
            batch = ((images.cuda() if sys.argv[1:] else images).float() / 255 - 0.45) / 0.225
        loss = nn.functional.cross_entropy(model(batch.cuda()), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
print(loss.item())
