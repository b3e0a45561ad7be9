// For the loader's test: a library with the names that the plug-in looks for in cuFFT. They are never called.
extern "C" {
void cufftCreate() {}
void cufftDestroy() {}
void cufftSetAutoAllocation() {}
void cufftMakePlanMany() {}
void cufftSetStream() {}
void cufftSetWorkArea() {}
void cufftExecR2C() {}
void cufftExecC2R() {}
}
