// What the user reads when cuFFT fails.
#include "core/base/error.h"
#include "gpu/cuda_calls.h"

#include <QTest>

using namespace sonoloom;

class CudaCallsTest : public QObject {
    Q_OBJECT

    static QString messageFor(cufftResult status) {
        try {
            gpu::check(status, "run an FFT");
        } catch (const DeviceError& failure) {
            return failure.what();
        }
        return {};
    }

private slots:
    void namesCufftsErrors() {
        gpu::useCard(0);
        QCOMPARE(messageFor(CUFFT_SUCCESS), "");
        QCOMPARE(messageFor(CUFFT_INTERNAL_ERROR), "The GPU failed to run an FFT: CUFFT_INTERNAL_ERROR.");
        QCOMPARE(messageFor(CUFFT_EXEC_FAILED), "The GPU failed to run an FFT: CUFFT_EXEC_FAILED.");
        QCOMPARE(messageFor(CUFFT_ALLOC_FAILED), "The GPU has too little free memory to run an FFT.");
    }
};

QTEST_GUILESS_MAIN(CudaCallsTest)
#include "cuda_calls_test.moc"
