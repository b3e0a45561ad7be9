// Python source: each chain that it offers is imported or refused, and what is imported reads back.
#include "core/chain/import.h"
#include "core/transforms/catalogue.h"
#include "tests/fuzz/target.h"

namespace sonoloom::fuzz {
namespace {

bool run(std::string_view bytes) {
    constexpr std::string_view origin = "train.py";
    isForeignChainText(bytes, "pasted");
    return acceptsImport(origin, [&] {
        const std::vector<ChainInCode> chains = chainsInCode(bytes, origin);
        const int line = chains.size() > 1 ? chains.back().line : 0;
        return importChainText(catalogue(), bytes, origin, scratchFolder(), line);
    });
}

std::vector<std::string> seeds() {
    return {R"py(import os, audiomentations as A
from pathlib import Path
ROOT = Path("demo:noise"); LOW: float = -6
class Config:
    p = 1 / 4
class Clips(Dataset):
    """Compose([])"""
    def __init__(self, paths, *more, rate=16_000):
        self.extra = [A.Clip(), A.Reverse(**dict(p=.5))]
        self.augment = A.Compose(transforms=[
            A.Gain(LOW, 2 ** -1, Config.p),  # it's quiet
            A.AddBackgroundNoise([ROOT / r'fan\.flac', f"{ROOT}/\x41\n", paths], noise_transform=A.Reverse()),
            A.SomeOf((1, None), [*self.extra, Mine(rate), A.Lambda(lambda a, b: a)]),
        ], shuffle=True)
)py",
            R"py(>>> from torch_audiomentations import *
>>> c = {"p": [0x1, 0.5], 'mode': "per_batch"}
>>> valid = Compose([PeakNormalization(p=c["p"][0])]).to(device)
>>> train = Compose([OneOf([Gain(-3, 3, c['mode']), Shift(p=q)]),
...     AddColoredNoise(min_f_decay=-1, sample_rate=int(8e3))] + [Identity()])
)py",
            "Gain(p=0.3),\r\nTimeStretch(0.8, 1.25, **more), \\\n OneOf([Trim(), Clip()], weights=np.array([1, 2]))",
            "t = [AdjustDuration(duration_seconds=n), Shift(), RoomSimulator(max_mic_azimuth=np.pi)]\n"
            "for k, v in x: t2.append(k)\n"};
}

} // namespace

const Target pythonTarget{run, seeds};

} // namespace sonoloom::fuzz
