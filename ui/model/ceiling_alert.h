// Says that a memory ceiling is too low for the preview or the last job, and raises it.
#pragma once

#include "core/base/error.h"
#include "ui/model/preview.h"

#include <QObject>

namespace sonoloom::ui {

class CeilingAlert : public QObject {
    Q_OBJECT
public:
    CeilingAlert(ChainDocument& document, EngineHost& engines, Preview& preview, QObject* parent = nullptr);

    // From a batch or a soak. The largest stands until the chain or the engine changes.
    void report(const Shortfall& shortfall);
    void clear();

    const std::optional<Shortfall>& shortfall() const { return m_shortfall; }

    // With room for draws that need more.
    std::size_t suggestedBytes() const;
    void raise();

signals:
    void changed();

private:
    void update();

    EngineHost& m_engines;
    Preview& m_preview;
    std::optional<Shortfall> m_ofJob;
    std::optional<Shortfall> m_shortfall;
};

} // namespace sonoloom::ui
