// The labels under a lane. However many there are, it keeps and paints only as many boxes as its width can show.
#pragma once

#include "core/chain/schema.h"
#include "core/preview/label_rows.h"
#include "core/preview/picture.h"

#include <QPoint>
#include <QRect>
#include <QString>

#include <memory>
#include <optional>
#include <vector>

class QPainter;

namespace sonoloom::ui {

class LabelStrip {
public:
    using Rows = std::shared_ptr<const std::vector<LabelRow>>;

    struct Box {
        QRect place;
        const ShownLabel* label = nullptr; // Where labels are too dense to tell apart, one of them.
        const LabelRow* row = nullptr;
        Interval seconds; // On the view's axis.
    };

    // `rows` may be null. Their times plus `offsetSeconds` are those of the view. Call layOut() next.
    void setRows(Rows rows, double offsetSeconds, int mostLines);
    int height() const;
    void layOut(const QRect& strip, Interval seconds);

    // Until the next layOut(). The strip keeps its height.
    void hideBoxes() { m_boxes.clear(); }

    const std::vector<Box>& boxes() const { return m_boxes; }
    std::optional<Box> boxAt(QPoint point) const;

    void paint(QPainter& painter) const;

    // Outlines the labels that give frequencies, of one channel or with -1 of all.
    void paintBounds(QPainter& painter, const QRect& spectrogram, const FrequencyAxis& axis, int channel) const;

    // Its words, its times, and what became of it.
    static QString describe(const Box& box);

private:
    Rows m_rows;
    double m_offsetSeconds = 0;
    std::vector<int> m_rowLines; // How many each row gets.
    int m_lines = 0;
    QRect m_strip;
    std::vector<Box> m_boxes;
};

} // namespace sonoloom::ui
