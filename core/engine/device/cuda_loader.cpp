#include "core/engine/device/cuda_loader.h"

#include "core/base/error.h"
#include "core/base/fork_safety.h"
#include "core/base/places.h"
#include "core/engine/device/cuda_plugin.h"
#include "core/engine/device/current_card.h"
#include "cuda_build_id.h"

#include <fmt/format.h>

#include <cstdlib>
#include <dlfcn.h>

namespace sonoloom {
namespace {

namespace fs = std::filesystem;

fs::path installedPlugin() {
    for (const char* folder : {"../lib", "../lib/sonoloom", "."}) {
        std::error_code unreadable;
        fs::path file = (programFolder() / folder / "libsonoloom_cuda.so").lexically_normal();
        if (fs::is_regular_file(file, unreadable))
            return file;
    }
    throw DeviceError("There is no CUDA plug-in: this copy of Sonoloom was built or installed without it.");
}

fs::path pluginFile() {
    std::error_code unreadable;
    if (const char* chosen = std::getenv("SONOLOOM_CUDA_PLUGIN"); chosen != nullptr && *chosen != '\0') {
        if (!fs::is_regular_file(chosen, unreadable))
            throw DeviceError(fmt::format("There is no CUDA plug-in at {}, which SONOLOOM_CUDA_PLUGIN names.", chosen));
        return fs::absolute(chosen, unreadable);
    }
    fs::path file = installedPlugin();
    // Asked first, so that a machine with no card does not load the plug-in and its runtime at every start.
    if (dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) == nullptr)
        throw DeviceError("There is no NVIDIA driver on this machine.");
    return file;
}

// Never unloaded: the CUDA runtime keeps threads and exit handlers. Hold a ForkGuard over this and the call into the
// plug-in, which loads more libraries.
const CudaPlugin& loadPlugin() {
    const std::string file = pluginFile().string();
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr)
        throw DeviceError(fmt::format("The CUDA plug-in {} does not load: {}.", file, dlerror()));
    const auto entry = reinterpret_cast<CudaPluginEntry>(dlsym(library, cudaPluginEntryName));
    if (entry == nullptr)
        throw DeviceError(fmt::format("{} is not a CUDA plug-in for Sonoloom.", file));
    const CudaPlugin* plugin = entry(cudaBuildId);
    if (plugin == nullptr)
        throw DeviceError(
            fmt::format("The CUDA plug-in {} comes from another build of Sonoloom. Build both together.", file));
    return *plugin;
}

// Null unless the driver is loaded already. It is never unloaded.
template <class Argument>
auto* driverCall(const char* name) {
    const ForkGuard guard;
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<int (*)(Argument)>(driver != nullptr ? dlsym(driver, name) : nullptr);
}

} // namespace

CudaSurvey surveyCuda() {
    const ForkGuard guard;
    try {
        return loadPlugin().survey();
    } catch (const std::exception& failure) {
        return {.problem = failure.what()};
    }
}

std::shared_ptr<Device> openCudaDevice(int index) {
    const ForkGuard guard;
    return loadPlugin().open(index);
}

std::string findCufft() {
    const ForkGuard guard;
    return loadPlugin().findCufft();
}

CurrentCardKeeper::CurrentCardKeeper() {
    if (auto* get = driverCall<void**>("cuCtxGetCurrent"); get != nullptr && get(&m_context) != 0)
        m_context = nullptr;
}

CurrentCardKeeper::~CurrentCardKeeper() {
    if (auto* set = driverCall<void*>("cuCtxSetCurrent"))
        set(m_context);
}

} // namespace sonoloom
