#include "gpu/cuda_backend.h"

#include "gpu/copy_batch.h"
#include "gpu/launch_scopes.h"
#include "gpu/sub_launch.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace sonoloom::gpu {
namespace {

int variantOf(const Task* task) {
    return cudaLayout::kernelVariant(*task);
}

cudaStream_t handleOf(CallerStream stream) {
    return std::bit_cast<cudaStream_t>(stream.handle);
}

class CudaBackend final : public Backend {
public:
    CudaBackend(int card, std::size_t stagingBytes)
        : m_card(card), m_queue(card, stagingBytes), m_copies(m_queue), m_plans(m_queue.stream()) {}

    // Plans and pinned memory must outlive the work that uses them.
    ~CudaBackend() override {
        cudaSetDevice(m_card);
        synchronise(m_queue.stream());
    }

    void run(std::span<const Task> tasks, void* scratch, const WorkTimer& timer, const char* label) override {
        flushCopies();
        const ProfilerRange range(label);
        const WriteConfinement confinement(m_queue.stream(), tasks, scratch);
        std::vector<const Task*> sorted;
        sorted.reserve(tasks.size());
        for (const Task& task : tasks)
            sorted.push_back(&task);
        if (!std::ranges::is_sorted(sorted, {}, variantOf))
            std::ranges::stable_sort(sorted, {}, variantOf);
        m_queue.timed(timer, [&] {
            for (std::span<const Task* const> rest = sorted; !rest.empty();) {
                SubLaunch subLaunch(rest, scratch, m_queue, m_plans);
                std::visit([&](const auto& op) { gpu::run(op, subLaunch); }, *rest.front()->op);
                rest = rest.subspan(subLaunch.tasks().size());
            }
        });
    }

    void write(const View& target, const HostAccess& fill, const WorkTimer& timer) override {
        forEachStagedPiece(target, [&](const View& staged) {
            fill(staged);
            m_queue.timed(timer, [&] { copyRows(target.part(staged.range), staged, cudaMemcpyHostToDevice); });
        });
    }

    void read(const View& source, HostAccess drain, const WorkTimer& timer) override {
        // One callable sees every piece, since it may keep state.
        const auto common = std::make_shared<HostAccess>(std::move(drain));
        forEachStagedPiece(source, [&](const View& staged) {
            m_queue.timed(timer, [&] { copyRows(staged, source.part(staged.range), cudaMemcpyDeviceToHost); });
            m_queue.afterwards([common, staged] { (*common)(staged); });
        });
    }

    void fetch(void* host, const void* source, std::size_t bytes) override {
        useCard(m_card);
        for (std::size_t offset = 0; offset < bytes; offset += m_queue.largestStage())
            m_copies.fetch(static_cast<std::byte*>(host) + offset, static_cast<const std::byte*>(source) + offset,
                           std::min(m_queue.largestStage(), bytes - offset));
    }

    // CUDA copies must not overlap, so this goes in pieces that do not, starting at the end that is overwritten first.
    // Where that would take a great many, larger pieces go by way of pinned memory.
    void move(void* target, const void* source, std::size_t bytes) override {
        constexpr std::size_t mostDirectPieces = 64;
        useCard(m_card);
        const auto to = reinterpret_cast<std::uintptr_t>(target);
        const auto from = reinterpret_cast<std::uintptr_t>(source);
        const std::size_t distance = std::max(to, from) - std::min(to, from);
        if (distance == 0)
            return;
        if (distance >= bytes)
            return m_copies.move(target, source, bytes);
        m_copies.flush();
        const bool direct = distance >= std::min(bytes / mostDirectPieces, m_queue.largestStage());
        const std::size_t pieceBytes = direct ? distance : m_queue.largestStage();
        for (std::size_t done = 0; done < bytes; done += pieceBytes) {
            const std::size_t count = std::min(pieceBytes, bytes - done);
            const std::size_t offset = to < from ? done : bytes - done - count;
            void* targetPiece = static_cast<std::byte*>(target) + offset;
            const void* sourcePiece = static_cast<const std::byte*>(source) + offset;
            if (direct) {
                m_queue.copy(targetPiece, sourcePiece, count, cudaMemcpyDeviceToDevice);
            } else {
                std::byte* staged = m_queue.stage(count);
                m_queue.copy(staged, sourcePiece, count, cudaMemcpyDeviceToHost);
                m_queue.copy(targetPiece, staged, count, cudaMemcpyHostToDevice);
            }
        }
    }

    void zero(void* target, std::size_t bytes) override {
        useCard(m_card);
        m_copies.zero(target, bytes);
    }

    void afterwards(std::function<void()> action) override {
        flushCopies();
        m_queue.afterwards(std::move(action));
    }

    void finish() override { collect(*submit()); }

    void follow(const Fence& fence) override {
        flushCopies();
        static_cast<const EventFence&>(fence).makeWait(m_queue.stream());
    }

    void follow(CallerStream stream) override {
        flushCopies();
        EventFence(m_card, handleOf(stream)).makeWait(m_queue.stream());
    }

    void lead(CallerStream stream) override {
        flushCopies();
        EventFence(m_card, m_queue.stream()).makeWait(handleOf(stream));
    }

    std::shared_ptr<const Fence> submit() override {
        flushCopies();
        return m_queue.submit();
    }

    void collect(const Fence& fence) override {
        useCard(m_card);
        m_queue.collect(fence);
    }

    void poll() override {
        useCard(m_card);
        m_queue.poll();
    }

    void wrapWaits(WaitWrapper wrapper) override { m_queue.wrapWaits(wrapper); }

private:
    // Before any work that must follow the copies asked for so far.
    void flushCopies() {
        useCard(m_card);
        m_copies.flush();
    }

    void forEachStagedPiece(const View& view, const std::function<void(const View&)>& transfer) {
        flushCopies();
        if (view.rows == 0)
            return;
        const std::size_t frameBytes = view.rows * sizeof(float);
        const Frames most = std::max<Frames>(1, Frames(m_queue.largestStage() / frameBytes));
        for (Frames begin = view.range.begin; begin < view.range.end; begin += most) {
            const Frames frames = std::min(most, view.range.end - begin);
            auto* staged = reinterpret_cast<float*>(m_queue.stage(frames * frameBytes));
            transfer({staged, frames, view.rows, {begin, begin + frames}});
        }
    }

    void copyRows(const View& target, const View& source, cudaMemcpyKind direction) {
        constexpr Frames largestPitch = std::numeric_limits<int>::max() / sizeof(float);
        const std::size_t rowBytes = source.range.size() * sizeof(float);
        if (source.rows > 1 && std::max(target.stride, source.stride) <= largestPitch) {
            check(cudaMemcpy2DAsync(target.data, target.stride * sizeof(float), source.data,
                                    source.stride * sizeof(float), rowBytes, source.rows, direction, m_queue.stream()),
                  "copy samples");
            return;
        }
        for (int row = 0; row < source.rows; ++row)
            m_queue.copy(target.row(row), source.row(row), rowBytes, direction);
    }

    int m_card;
    Queue m_queue;
    CopyBatch m_copies;
    FftPlans m_plans;
};

} // namespace

std::unique_ptr<Backend> makeCudaBackend(int card, std::size_t stagingBytes) {
    useCard(card);
    return std::make_unique<CudaBackend>(card, stagingBytes);
}

} // namespace sonoloom::gpu
