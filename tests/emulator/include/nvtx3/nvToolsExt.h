// The part of NVTX that gpu/ uses, for the emulator. Each returns the depth of its range, from 0.
#pragma once

int nvtxRangePushA(const char* name);
int nvtxRangePop();
