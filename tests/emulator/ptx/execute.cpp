#include "tests/emulator/ptx/execute.h"

#include "tests/emulator/card.h"
#include "tests/emulator/ptx/memory.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace emulator::ptx {
namespace {

std::string_view runningKernel;

struct alignas(64) CacheLine {
    std::uint64_t words[8];
};

// Memory that starts as NaN.
std::vector<CacheLine> rubbishLines(std::size_t bytes) {
    CacheLine line{};
    std::ranges::fill(line.words, ~std::uint64_t{0});
    return {bytes / sizeof(CacheLine) + 1, line};
}

class WarpRunner {
public:
    // Lanes that are about to run the same block.
    struct Path {
        int block;
        Mask lanes;
    };

    WarpRunner(const Program& program, const cudaLaunchConfig_t& config, unsigned firstThread, Memory& memory)
        : m_program(program), m_registers(rubbishLines(program.registerBytes)),
          m_local(rubbishLines(lanes * program.localBytes)), m_warp{.registers = reinterpret_cast<std::byte*>(
                                                                        m_registers.data()),
                                                                    .local =
                                                                        reinterpret_cast<std::byte*>(m_local.data()),
                                                                    .memory = &memory},
          m_present(allLanes >> (lanes - std::min<unsigned>(lanes, config.blockDim.x - firstThread))) {
        for (const Constant& constant : program.constants) {
            if (constant.wide)
                std::fill_n(m_warp.values<std::uint64_t>(constant.target), lanes, constant.bits);
            else
                std::fill_n(m_warp.values<std::uint32_t>(constant.target), lanes, std::uint32_t(constant.bits));
        }
        std::iota(special(ThreadIndex), special(ThreadIndex) + lanes, firstThread);
        std::fill_n(special(BlockSize), lanes, config.blockDim.x);
        std::fill_n(special(GridSize), lanes, config.gridDim.x);
        std::fill_n(special(SharedBytes), lanes, std::uint32_t(config.dynamicSmemBytes));
    }

    void start(unsigned blockIndex, KernelCounts& counts) {
        std::fill_n(special(BlockIndex), lanes, blockIndex);
        m_alive = m_present;
        m_paths = {{0, m_present}};
        runToBarrier(counts);
    }

    void passBarrier(std::uint32_t votes, KernelCounts& counts) {
        m_warp.blockVotes = votes;
        runPath(m_paths.begin(), counts);
        runToBarrier(counts);
    }

    bool ended() const { return m_paths.empty(); }

    // The block that all its lanes wait at, or -1.
    int barrier() const { return m_paths.size() == 1 && m_alive == m_present ? m_paths[0].block : -1; }

    int votes() const {
        const Register vote = m_program.blocks[barrier()].waitOperand;
        return vote != noRegister ? std::popcount(trueLanes(m_warp, vote) & m_present) : 0;
    }

private:
    using Paths = std::vector<Path>;

    std::uint32_t* special(Special which) { return m_warp.values<std::uint32_t>(m_program.specials[which]); }

    bool canRun(const Path& path) const {
        const BasicBlock& block = m_program.blocks[path.block];
        if (block.wait != BasicBlock::Wait::WarpCall)
            return block.wait == BasicBlock::Wait::Nothing;
        Mask named = 0;
        Mask namingThemselves = 0;
        forEachLane(path.lanes, [&](int lane) {
            named |= m_warp.values<Mask>(block.waitOperand)[lane];
            namingThemselves |= m_warp.values<Mask>(block.waitOperand)[lane] & 1U << lane;
        });
        if (namingThemselves != path.lanes)
            breakRule("a warp call's mask names the lane that makes it", {});
        return (named & m_alive & ~path.lanes) == 0;
    }

    void runToBarrier(KernelCounts& counts) {
        const auto runnable = [this](const Path& path) { return canRun(path); };
        for (auto path = m_paths.begin(); (path = std::ranges::find_if(m_paths, runnable)) != m_paths.end();)
            runPath(path, counts);
        for (const Path& path : m_paths)
            if (m_program.blocks[path.block].wait == BasicBlock::Wait::WarpCall)
                breakRule("every lane in a warp call's mask makes that call", {});
    }

    void addPath(int block, Mask mask) {
        if (mask == 0)
            return;
        const auto place = std::ranges::lower_bound(m_paths, block, {}, &Path::block);
        if (place != m_paths.end() && place->block == block)
            place->lanes |= mask;
        else
            m_paths.insert(place, {block, mask});
    }

    SONOLOOM_VECTORISED void runPath(Paths::iterator path, KernelCounts& counts) {
        const BasicBlock& block = m_program.blocks[path->block];
        const Mask active = path->lanes;
        m_paths.erase(path);
        counts.warpInstructions += block.statements;
        counts.threadInstructions += std::int64_t(block.statements) * std::popcount(active);
        for (const Instruction& instruction : block.instructions) {
            const Mask mask = instruction.guard != noRegister ? active & trueLanes(m_warp, instruction.guard) : active;
            if (mask != 0)
                instruction.run(instruction, m_warp, mask);
            if (instruction.isDouble)
                counts.doubleOperations += std::popcount(mask);
        }
        leave(block, active);
    }

    void leave(const BasicBlock& block, Mask active) {
        if (block.successors.empty()) {
            m_alive &= ~active;
        } else if (block.indexed) {
            forEachLane(active, [&](int lane) {
                const std::uint32_t index = m_warp.values<std::uint32_t>(block.selector)[lane];
                if (index >= block.successors.size())
                    breakRule("an indexed branch stays within its table", {});
                addPath(block.successors[index], 1U << lane);
            });
        } else {
            const Mask taken = block.selector != noRegister ? trueLanes(m_warp, block.selector) : allLanes;
            addPath(block.successors.front(), active & taken);
            addPath(block.successors.back(), active & ~taken);
        }
    }

    const Program& m_program;
    std::vector<CacheLine> m_registers;
    std::vector<CacheLine> m_local;
    Warp m_warp;
    Mask m_present; // A block's last warp may lack lanes.
    Mask m_alive = 0;
    Paths m_paths; // In the order of their blocks.
};

void runThreadBlock(std::vector<WarpRunner>& warps, unsigned index, std::minstd_rand& random, KernelCounts& counts) {
    const auto eachWarp = [&](auto run) {
        if (random() % 2 == 0)
            std::for_each(warps.begin(), warps.end(), run);
        else
            std::for_each(warps.rbegin(), warps.rend(), run);
    };
    eachWarp([&](WarpRunner& warp) { warp.start(index, counts); });
    while (!std::ranges::all_of(warps, &WarpRunner::ended)) {
        std::uint32_t votes = 0;
        for (const WarpRunner& warp : warps) {
            if (warp.barrier() < 0 || warp.barrier() != warps[0].barrier())
                breakRule("every thread of a block reaches the same __syncthreads()", {});
            votes += warp.votes();
        }
        eachWarp([&](WarpRunner& warp) { warp.passBarrier(votes, counts); });
    }
}

} // namespace

void breakRule(std::string_view rule, std::string_view where) {
    require(false, std::string(rule) + "\n    in " + std::string(runningKernel) + "\n    " + std::string(where));
    std::abort();
}

SONOLOOM_VECTORISED Mask trueLanes(const Warp& warp, Register condition) {
    Mask mask = 0;
    for (int lane = 0; lane < lanes; ++lane)
        mask |= warp.values<Mask>(condition)[lane] & 1U << lane;
    return mask;
}

void execute(const Program& program, const Launch& launch, KernelCounts& counts) {
    static std::minstd_rand random;
    const cudaLaunchConfig_t& config = launch.config;
    runningKernel = counts.name;
    if (program.mostThreads != 0 && config.blockDim.x > program.mostThreads)
        breakRule("a block has no more threads than its kernel's __launch_bounds__", {});
    if (program.parameterBytes != launch.arguments.size())
        breakRule("nvcc and the host's compiler agree on the size of a kernel's arguments", {});

    Memory memory(program, launch, counts);
    std::vector<WarpRunner> warps;
    warps.reserve(config.blockDim.x / lanes + 1);
    for (unsigned thread = 0; thread < config.blockDim.x; thread += lanes)
        warps.emplace_back(program, config, thread, memory);
    std::vector<unsigned> order(config.gridDim.x);
    std::iota(order.begin(), order.end(), 0U);
    std::shuffle(order.begin(), order.end(), random);
    for (const unsigned index : order) {
        memory.beginBlock();
        runThreadBlock(warps, index, random, counts);
    }
    ++counts.launches;
}

} // namespace emulator::ptx
