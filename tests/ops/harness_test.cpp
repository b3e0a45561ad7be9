// Every op, on each CPU vector target and on CUDA, against its reference. With $SONOLOOM_EMULATED_KERNELS set to ptx,
// only on the emulated card.
#include "core/cpu/cpu_device.h"
#include "core/engine/cuda_loader.h"
#include "tests/emulator/emulated_card.h"
#include "tests/ops/op_runner.h"
#include "tests/support/checks.h"
#include "tests/support/signals.h"

#include <hwy/targets.h>

using namespace sonoloom;
using namespace sonoloom::test;

class HarnessTest : public QObject {
    Q_OBJECT

    struct Target {
        std::string name;
        std::shared_ptr<Device> device;
        std::int64_t vectors = 0;
    };
    std::vector<Target> m_targets;

    Device& deviceInUse() {
        QFETCH(int, target);
        hwy::SetSupportedTargetsForTest(m_targets[target].vectors);
        return *m_targets[target].device;
    }

    Audio runAlone(const OpCase& opCase, Manner manner) {
        return runCases(deviceInUse(), std::array{&opCase}, manner)[0];
    }

    void listCases(bool (*wanted)(const Op&) = nullptr) {
        QTest::addColumn<int>("target");
        QTest::addColumn<int>("index");
        for (int target = 0; target < int(m_targets.size()); ++target)
            for (int index = 0; index < int(opCases().size()); ++index)
                if (wanted == nullptr || wanted(opCases()[index].op))
                    QTest::addRow("%s, %s", m_targets[target].name.c_str(), opCases()[index].name.c_str())
                        << target << index;
    }

private slots:
    void initTestCase() {
        if (qgetenv("SONOLOOM_EMULATED_KERNELS") == "ptx") {
            if (!useEmulatedCard().runsPtx())
                QSKIP("PTX cannot run here: it needs a build that found nvcc, and AVX2.");
        } else {
            for (const std::int64_t vectors : hwy::SupportedAndGeneratedTargets())
                m_targets.push_back({hwy::TargetName(vectors), makeCpuDevice(), vectors});
            if (surveyCuda().devices.empty()) {
                qInfo("No GPU here, so CUDA runs in the emulator.");
                useEmulatedCard();
            }
        }
        const std::shared_ptr<Device> cuda = openCudaDevice(0);
        m_targets.push_back({cuda->info().name, cuda});
    }

    void everyOpHasACase() {
        for (std::size_t kind = 0; kind < std::variant_size_v<Op>; ++kind)
            QVERIFY(std::ranges::any_of(opCases(), [&](const OpCase& opCase) { return opCase.op.index() == kind; }));
    }

    void matchesTheReference_data() { listCases(); }
    void matchesTheReference() {
        QFETCH(int, index);
        const OpCase& opCase = opCases()[index];
        VERIFY_AT_LEAST(agreementDb(opCase.expected, runAlone(opCase, Manner::Whole)), opCase.leastDb);
    }

    void splitInTwoEqualsTheWhole_data() { listCases(); }
    void splitInTwoEqualsTheWhole() {
        QFETCH(int, index);
        const OpCase& opCase = opCases()[index];
        const Audio whole = runAlone(opCase, Manner::Whole);
        const Audio split = runAlone(opCase, Manner::SplitInTwo);
        // The CPU promises the same bits for any tiling; CUDA only for the same settings.
        VERIFY_AT_LEAST(agreementDb(whole, split),
                        deviceInUse().info().kind == DeviceKind::Cpu ? qInf() : opCase.leastDb);
    }

    void inPlaceEqualsApart_data() { listCases(worksInPlace); }
    void inPlaceEqualsApart() {
        QFETCH(int, index);
        QVERIFY(runAlone(opCases()[index], Manner::InPlace) == runAlone(opCases()[index], Manner::Whole));
    }

    void aSharedLaunchEqualsEachAlone_data() {
        QTest::addColumn<int>("target");
        if (m_targets.size() > 1)
            QTest::addRow("CPU") << 0;
        QTest::addRow("CUDA") << int(m_targets.size()) - 1;
    }
    void aSharedLaunchEqualsEachAlone() {
        for (std::size_t kind = 0; kind < std::variant_size_v<Op>; ++kind) {
            std::vector<const OpCase*> cases;
            for (const OpCase& opCase : opCases())
                if (opCase.op.index() == kind)
                    cases.push_back(&opCase);
            const std::vector<Audio> shared = runCases(deviceInUse(), cases, Manner::Whole);
            for (std::size_t index = 0; index < cases.size(); ++index)
                QVERIFY2(shared[index] == runAlone(*cases[index], Manner::Whole), cases[index]->name.c_str());
        }
    }
};

QTEST_GUILESS_MAIN(HarnessTest)
#include "harness_test.moc"
