// The chain's JSON as the user has typed it. It stays, whatever happens to the chain, until it is applied or reverted.
#pragma once

#include "ui/model/chain_document.h"

#include <QObject>
#include <QString>

#include <optional>

namespace sonoloom::ui {

class ChainDraft : public QObject {
    Q_OBJECT
public:
    struct Problem {
        QString message; // Empty if there is none.
        int position = 0;
        int length = 0;
    };

    ChainDraft(ChainDocument& document, QObject* parent) : QObject(parent), m_document(document) {}

    // The chain on show, unless something is pending.
    QString text() const;
    void setText(const QString& typed, bool isOtherChain);

    bool pending() const { return m_typed.has_value(); }
    bool outdated() const { return pending() && m_base.chain != m_document.chain(); }
    const Problem& problem() const { return m_problem; }

    // Makes it the chain, as one edit. False if it has a problem.
    bool apply();
    void revert();

signals:
    void changed();

private:
    ChainDocument& m_document;
    ChainDocument::State m_base; // When the typing began.
    std::optional<QString> m_typed;
    Chain m_chain;
    Problem m_problem;
    bool m_isOtherChain = false;
};

} // namespace sonoloom::ui
