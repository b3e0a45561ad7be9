#include "ui/window/notices.h"

#include "ui/look/controls.h"
#include "ui/model/workbench.h"

#include <QObject>
#include <QString>

#include <memory>

namespace sonoloom::ui {

QWidget* makeNotice(Workbench& bench) {
    auto* notice = new Notice(QObject::tr("Dismiss"));
    notice->setAccessibleName(QObject::tr("Notice"));
    const auto on = [notice](const auto* sender, auto signal, const auto& does) {
        QObject::connect(sender, signal, notice, does);
    };
    on(&bench, &Workbench::failed, [notice](const QString& message) { notice->setMessage(message, Tone::Danger); });
    on(&bench, &Workbench::informed, [notice](const QString& message) { notice->setMessage(message); });
    on(&bench.profiler, &Profiler::jobShown, [notice] { notice->setMessage({}); });

    // The workbench has passed each message on by the time that it is remembered here.
    const auto aboutClips = std::make_shared<QString>();
    const auto aboutChain = std::make_shared<QString>();
    const auto remember = [notice](const auto& about) { return [notice, about] { *about = notice->message(); }; };
    const auto forget = [notice](const auto& about) {
        return [notice, about] {
            if (notice->message() == *about)
                notice->setMessage({});
        };
    };
    // What was said about one list no longer holds once another is opened, or the same with other settings.
    on(&bench.clips, &ClipList::failed, remember(aboutClips));
    on(&bench.clips, &ClipList::informed, remember(aboutClips));
    on(&bench, &Workbench::clipsRefused, remember(aboutClips));
    on(&bench.clips, &ClipList::listing, forget(aboutClips));

    // Nor does what was said about a chain once another is on show, or something else was pasted or saved.
    on(&bench.chainFiles, &ChainFiles::failed, remember(aboutChain));
    on(&bench.chainFiles, &ChainFiles::finished, [=](const QString&, const QStringList& notes) {
        if (notes.empty())
            forget(aboutChain)();
        else
            remember(aboutChain)();
    });
    on(&bench.document, &ChainDocument::replaced, forget(aboutChain));
    on(&bench.document, &ChainDocument::undone, [notice, aboutClips] {
        if (notice->message() != *aboutClips)
            notice->setMessage({});
    });
    return notice;
}

} // namespace sonoloom::ui
