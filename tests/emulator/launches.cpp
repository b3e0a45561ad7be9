// Checks a launch, and queues it for whichever way of running kernels was chosen.
#include "tests/emulator/card.h"
#include "tests/emulator/ptx/ptx.h"
#include "tests/emulator/streams.h"
#include "tests/emulator/threads.h"

#include <limits>

namespace emulator {
namespace {

constexpr std::size_t usualSharedBytes = std::size_t{48} * 1024;

void runLaunch(const Launch& launch, Kernels kernels, bool tracesPages) {
    const auto run = [&] { kernels == Kernels::Ptx ? ptx::run(launch) : runGrid(launch); };
    const auto traced = [&] { tracesPages ? tracePages(run) : run(); };
    // The PTX interpreter checks each store itself.
    if (launch.confinement && kernels != Kernels::Ptx)
        launch.confinement->watchMargins(traced);
    else
        traced();
}

} // namespace

cudaError_t allowSharedBytes(const void* kernel, int bytes) {
    const Access card;
    require(bytes >= 0 && std::size_t(bytes) <= mostSharedBytes,
            "a kernel asks for at most 64 KiB of shared memory, as on the oldest card");
    card->sharedLimits[kernel] = bytes;
    return card->status();
}

void confineWrites(cudaStream_t stream, std::vector<ByteRange> ranges) {
    const Access card(false);
    ownStream(stream).confinement =
        ranges.empty() || card->skipsKernels() ? nullptr : std::make_shared<Confinement>(std::move(ranges));
}

cudaError_t launch(const cudaLaunchConfig_t& config, Kernel kernel, std::span<const std::byte> arguments) {
    const Access card;
    require(config.gridDim.x >= 1 && config.gridDim.x <= unsigned(std::numeric_limits<int>::max()) &&
                config.blockDim.x >= 1 && config.blockDim.x <= mostBlockThreads,
            "a launch has 1 to 2^31 - 1 blocks of 1 to 1024 threads");
    const auto limit = card->sharedLimits.find(kernel.address);
    require(config.dynamicSmemBytes <= (limit != card->sharedLimits.end() ? limit->second : usualSharedBytes),
            "a block has at most 48 KiB of shared memory, or what cudaFuncSetAttribute() allowed its kernel");
    Stream& stream = ownStream(config.stream);
    if (++card->counters.launches == card->settings.failingLaunch) {
        stream.work.emplace_back([] { Access::card().failed = true; });
    } else if (!card->skipsKernels()) {
        Launch queued{.config = config,
                      .kernel = kernel,
                      .arguments = {arguments.begin(), arguments.end()},
                      .confinement = stream.confinement};
        stream.work.emplace_back([queued = std::move(queued), kernels = card->kernels,
                                  traces = card->settings.tracesPages] { runLaunch(queued, kernels, traces); });
    }
    return card->status();
}

} // namespace emulator
