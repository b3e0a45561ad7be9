#include "ui/model/bank_browser.h"

#include "core/audio/excerpt.h"
#include "core/base/error.h"
#include "core/sounds/sound_bank.h"
#include "ui/model/wording.h"

#include <QElapsedTimer>

#include <algorithm>
#include <utility>

namespace sonoloom::ui {
namespace {

constexpr int progressEveryMs = 200;

std::size_t entryOfOffer(const SoundBank& bank, std::size_t offer) {
    return offer * bank.files.size() / std::min(bank.files.size(), BankBrowser::mostOffered);
}

QStringList namesOnOffer(const SoundBank& bank) {
    QStringList names;
    for (std::size_t offer = 0; offer < std::min(bank.files.size(), BankBrowser::mostOffered); ++offer) {
        const std::size_t entry = entryOfOffer(bank, offer);
        const double start = bank.excerptAt(entry).startSeconds;
        const QString name = pathText(bank.files[entry].filename());
        names << (start > 0 ? BankBrowser::tr("%1 from %2").arg(name, clockText(start, 1)) : name);
    }
    return names;
}

std::shared_ptr<SampleSource> openSound(const SoundBank& bank, std::size_t entry, const std::stop_token& stop) {
    const Excerpt& part = bank.excerptAt(entry);
    const std::shared_ptr<AudioFile> file = openConverted(bank.files[entry], part.conversion, stop);
    return excerptOf(file, part.framesIn(file->shape(), bank.files[entry]), part.channels, file.get());
}

} // namespace

BankBrowser::BankBrowser(EngineHost& engines, QObject* parent) : QObject(parent), m_engines(engines) {
    connect(&engines, &EngineHost::changed, this, &BankBrowser::list);
    connect(&m_readWorker, &Worker::failed, this, &BankBrowser::failed);
}

void BankBrowser::show(const Chain& chain, const Step& step) {
    Chain alone;
    const auto paths = std::ranges::find(step.schema->parameters, Parameter::Kind::Paths, &Parameter::kind);
    if (paths != step.schema->parameters.end()) {
        Step& holder = alone.root.children.emplace_back(makeStep(*step.schema));
        holder.id = step.id;
        holder.setting((*paths)->name) = step.setting((*paths)->name);
        alone.folder = chain.folder;
    }
    if (std::exchange(m_chain, alone) != alone) {
        m_readWorker.cancel();
        m_bank.reset();
        m_facts = {};
        m_offered.clear();
        emit listed();
    }
    // A count that has ended is asked for again, in case the folders were scanned anew.
    if (!m_bank || !m_countWorker.busy())
        list();
}

void BankBrowser::list() {
    if (m_chain.root.children.empty() || !m_engines.engine())
        return m_countWorker.cancel();
    m_countWorker.replace([this, engine = m_engines.engine(), chain = m_chain](const Worker::Context& context) {
        std::shared_ptr<const SoundBank> bank;
        try {
            bank = engine->soundBankOf(chain, chain.root.children.front().id);
        } catch (const UsageError&) {
            bank = nullptr;
        }
        context.post([this, bank, names = bank ? namesOnOffer(*bank) : QStringList()] {
            if (std::exchange(m_bank, bank) == bank)
                return;
            m_facts = {.sounds = bank ? bank->files.size() : 0};
            m_offered = names;
            emit listed();
        });
        if (bank)
            measure(bank, context);
    });
}

// It goes on where an earlier count of the bank was stopped.
void BankBrowser::measure(const std::shared_ptr<const SoundBank>& bank, const Worker::Context& context) {
    std::erase_if(m_known, [](const auto& known) { return known.first.expired(); });
    Facts& facts = m_known[bank];
    facts.sounds = bank->files.size();
    facts.areParts = !bank->excerpts.empty();
    const auto report = [&] {
        context.post([this, facts] {
            m_facts = facts;
            emit measured();
        });
    };
    QElapsedTimer sinceReport;
    for (sinceReport.start(); facts.measured < facts.sounds && !context.stop.stop_requested(); ++facts.measured) {
        if (sinceReport.hasExpired(progressEveryMs)) {
            report();
            sinceReport.start();
        }
        try {
            facts.seconds += openSound(*bank, facts.measured, context.stop)->shape().seconds();
        } catch (const Error&) {
            ++facts.unreadable;
        }
    }
    report();
}

QString BankBrowser::summary() const {
    const auto sounds = std::int64_t(m_facts.sounds);
    QStringList parts{m_facts.areParts ? countText(sounds, tr("%1 clip"), tr("%1 clips"))
                                       : countText(sounds, tr("%1 file"), tr("%1 files"))};
    parts << (m_facts.measured < m_facts.sounds ? tr("measuring, %1%").arg(100 * m_facts.measured / m_facts.sounds)
                                                : durationText(m_facts.seconds));
    if (m_facts.unreadable > 0)
        parts << tr("%1 unreadable").arg(countText(std::int64_t(m_facts.unreadable)));
    return parts.join(" · ");
}

void BankBrowser::read(int offer) {
    if (offer < 0 || offer >= m_offered.size())
        return;
    m_readWorker.replace([this, bank = m_bank, offer](const Worker::Context& context) {
        const auto source = openSound(*bank, entryOfOffer(*bank, std::size_t(offer)), context.stop);
        Shape shape = source->shape();
        shape.frames = std::min(shape.frames, Frames(longestHeardSeconds * shape.rate));
        const auto sound = std::make_shared<Audio>(shape);
        source->read(sound->view());
        context.post([this, sound] { emit wasRead(sound); });
    });
}

} // namespace sonoloom::ui
