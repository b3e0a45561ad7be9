#include "ui/model/chain_draft.h"

#include "core/base/error.h"
#include "core/chain/chain_file.h"
#include "core/transforms/catalogue.h"

#include <QRegularExpression>

#include <algorithm>
#include <vector>

namespace sonoloom::ui {
namespace {

// Paths read as they do in the file, or as they were written if there is none.
Path folderOfText(const ChainDocument::State& state) {
    return state.file.empty() ? state.chain.folder : state.file.parent_path();
}

QString jsonOf(const ChainDocument::State& state) {
    try {
        return text(chainToJson(state.chain, folderOfText(state))).trimmed();
    } catch (const std::exception& error) {
        return diagnosticText(diagnosticOf(error));
    }
}

// Where a place such as "transforms[1].cutoff_freq" is written, or else the nearest thing that holds it.
ChainDraft::Problem findPlace(const QString& json, const QString& place) {
    static const QRegularExpression token(
        R"re(//[^\n]*|/\*[\s\S]*?\*/|"((?:[^"\\]|\\.)*+)"(\s*:)?|[{}\[\],]|[^\s{}\[\],"/]+)re");
    struct Container {
        QString path;
        int index = -1; // In a list; -1 in an object.
    };
    std::vector<Container> open;
    QString path;
    ChainDraft::Problem best{.length = 1};
    qsizetype bestLength = -1;
    for (const QRegularExpressionMatch& match : token.globalMatch(json)) {
        const QChar first = json[match.capturedStart()];
        const bool isKey = match.hasCaptured(2);
        if (first == '/' || (open.empty() && first != '{' && first != '['))
            continue;
        if (first == '}' || first == ']') {
            open.pop_back();
        } else if (first == ',') {
            open.back().index += open.back().index >= 0 ? 1 : 0;
        } else {
            if (isKey)
                path = open.back().path + (open.back().path.isEmpty() ? "" : ".") + match.captured(1);
            else if (!open.empty() && open.back().index >= 0)
                path = open.back().path + '[' + QString::number(open.back().index) + ']';
            if (path.size() > bestLength &&
                (place == path || place.startsWith(path + '.') || place.startsWith(path + '['))) {
                // A step is marked to the end of its line, and a key by itself.
                const qsizetype end =
                    isKey ? match.capturedEnd(1) + 1 : (json + '\n').indexOf('\n', match.capturedStart());
                best = {.position = int(match.capturedStart()), .length = int(end - match.capturedStart())};
                bestLength = path.size();
            }
            if (first == '{' || first == '[')
                open.push_back({path, first == '[' ? 0 : -1});
        }
    }
    return best;
}

// For bad syntax, the place is a column in bytes.
ChainDraft::Problem findColumn(const QString& json, const Diagnostic& diagnostic) {
    const qsizetype start = diagnostic.line > 1 ? json.section('\n', 0, diagnostic.line - 2).size() + 1 : 0;
    const int column = text(diagnostic.place).section(' ', -1).toInt();
    const QByteArray before = json.mid(start).toUtf8().left(std::max(column - 1, 0));
    return {.position = int(std::min(start + QString::fromUtf8(before).size(), json.size())), .length = 1};
}

} // namespace

QString ChainDraft::text() const {
    return m_typed ? *m_typed : jsonOf(m_document.state());
}

void ChainDraft::setText(const QString& typed, bool isOtherChain) {
    if (typed == jsonOf(m_document.state()))
        return revert();
    if (!pending())
        m_base = m_document.state();
    m_typed = typed;
    m_isOtherChain = m_isOtherChain || isOtherChain;
    m_problem = {};
    try {
        m_chain = parseChain(catalogue(), exactBytes(typed), "JSON", folderOfText(m_base));
    } catch (const Error& error) {
        const Diagnostic& diagnostic = error.diagnostic();
        m_problem = diagnostic.line > 0 ? findColumn(typed, diagnostic) : findPlace(typed, ui::text(diagnostic.place));
        m_problem.message = tr("Line %1: %2")
                                .arg(QString::number(typed.left(m_problem.position).count('\n') + 1),
                                     diagnosticText({.place = diagnostic.line > 0 ? "" : diagnostic.place,
                                                     .message = diagnostic.message}));
    }
    emit changed();
}

bool ChainDraft::apply() {
    if (!pending() || !m_problem.message.isEmpty())
        return !pending();
    ChainDocument::State next = m_document.state();
    next.chain = m_chain;
    // The chain that it takes the place of is kept, unless the text is an edit of that chain.
    if (m_isOtherChain || outdated())
        m_document.replace(tr("applying the JSON"), {.chain = m_chain, .seed = next.seed});
    else if (jsonOf(next) != jsonOf(m_document.state()))
        m_document.setChain(tr("editing the JSON"), m_chain);
    revert();
    return true;
}

void ChainDraft::revert() {
    m_typed.reset();
    m_problem = {};
    m_isOtherChain = false;
    emit changed();
}

} // namespace sonoloom::ui
