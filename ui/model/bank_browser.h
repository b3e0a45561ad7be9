// Counts the sounds of a step's bank and their duration, and reads one to hear. The disk is used only in the
// background.
#pragma once

#include "core/chain/chain.h"
#include "core/measure/rendered_clip.h"
#include "ui/model/engine_host.h"
#include "ui/model/worker.h"

#include <QObject>
#include <QString>
#include <QStringList>

#include <map>
#include <memory>
#include <vector>

namespace sonoloom::ui {

class BankBrowser : public QObject {
    Q_OBJECT
public:
    // A larger bank offers so many of its sounds, evenly spread.
    static constexpr std::size_t mostOffered = 200;
    static constexpr double longestHeardSeconds = 30;

    struct Facts {
        std::size_t sounds = 0;
        bool areParts = false;    // A list names parts of files.
        std::size_t measured = 0; // The next two are of these.
        std::size_t unreadable = 0;
        double seconds = 0;
    };

    BankBrowser(EngineHost& engines, QObject* parent);

    // There are no sounds if the step has no bank, or one that cannot be listed, which the preview reports.
    void show(const Chain& chain, const Step& step);

    const Facts& facts() const { return m_facts; }

    // "12 files · 3 min 10 s".
    QString summary() const;

    const QStringList& offered() const { return m_offered; }

    // The start of one of those on offer.
    void read(int offer);

signals:
    void listed();
    void measured();
    void wasRead(const sonoloom::SharedAudio& sound);
    void failed(const sonoloom::Diagnostic& diagnostic);

private:
    void list();
    void measure(const std::shared_ptr<const SoundBank>& bank, const Worker::Context& context);

    EngineHost& m_engines;
    Chain m_chain; // The step alone, with nothing but its paths set.
    std::shared_ptr<const SoundBank> m_bank;
    Facts m_facts;
    QStringList m_offered;

    // Only m_countWorker uses it. The engine makes a new bank when it scans the folders again.
    std::map<std::weak_ptr<const SoundBank>, Facts, std::owner_less<>> m_known;

    Worker m_countWorker{this, Worker::Priority::Low};
    Worker m_readWorker{this};
};

} // namespace sonoloom::ui
