// Each fuzz target on its seeds and on seeded damage to them. scripts/fuzz searches far longer, guided by coverage.
#include "tests/fuzz/target.h"
#include "tests/support/checks.h"

#include <random>

using namespace sonoloom;
using namespace std::string_view_literals;

Q_DECLARE_METATYPE(const fuzz::Target*)

namespace {

void mutate(std::string& bytes, std::string_view donor, std::mt19937& random) {
    constexpr std::array words{"\0\0\0\0"sv,
                               "\xff\xff\xff\xff"sv,
                               "\xff\xff\xff\x7f"sv,
                               "1e308"sv,
                               "-1"sv,
                               "null"sv,
                               "\""sv,
                               "\n"sv,
                               "\x1b[2J"sv,
                               "\xe9"sv,
                               "[]"sv,
                               "../"sv};
    // Headers are at the start, so that is hit more often.
    const std::size_t place = random() % (std::min<std::size_t>(bytes.size(), random() % 4 == 0 ? 100 : SIZE_MAX) + 1);
    const std::size_t length = 1 + random() % 12;
    const std::string_view word = words[random() % words.size()];
    switch (random() % 6) {
    case 0:
        bytes.replace(place, 1, 1, char(random()));
        break;
    case 1:
        bytes.replace(place, word.size(), word);
        break;
    case 2:
        bytes.insert(place, word);
        break;
    case 3:
        bytes.erase(place, length);
        break;
    case 4:
        bytes.insert(place, donor.substr(random() % donor.size(), 4 * length));
        break;
    default:
        bytes.resize(place);
    }
}

} // namespace

class MutationsTest : public QObject {
    Q_OBJECT

private slots:
    void damagedInputIsReadOrRefused_data() {
        QTest::addColumn<const fuzz::Target*>("target");
        QTest::newRow("chain") << &fuzz::chainTarget;
        QTest::newRow("import") << &fuzz::importTarget;
        QTest::newRow("python") << &fuzz::pythonTarget;
        QTest::newRow("labels") << &fuzz::labelsTarget;
        QTest::newRow("trace") << &fuzz::traceTarget;
        QTest::newRow("manifest") << &fuzz::manifestTarget;
        QTest::newRow("audio") << &fuzz::audioTarget;
        QTest::newRow("tar") << &fuzz::tarTarget;
    }
    void damagedInputIsReadOrRefused() {
        QFETCH(const fuzz::Target*, target);
        constexpr int rounds = 1000;
        const std::vector<std::string> seeds = target->seeds();
        std::mt19937 random(1);
        std::string input;
        int accepted = 0;
        try {
            for (const std::string& seed : seeds)
                QVERIFY2(target->run(input = seed), seed.c_str());
            for (int round = 0; round < rounds; ++round) {
                input = seeds[std::size_t(round) % seeds.size()];
                for (auto count = 1 + random() % 2; count > 0; --count)
                    mutate(input, seeds[random() % seeds.size()], random);
                accepted += target->run(input) ? 1 : 0;
            }
        } catch (const std::exception& finding) {
            QFAIL(finding.what() + ("\nThe input, in Base64: " + QByteArray::fromStdString(input).toBase64()));
        }
        // Both ways out of each parser are taken.
        VERIFY_BETWEEN(accepted, 20, rounds - 20);
    }
};

QTEST_GUILESS_MAIN(MutationsTest)
#include "mutations_test.moc"
