// A QCustomPlot in the window's theme, with figures on hover.
#pragma once

#include <qcustomplot.h>

#include <functional>

namespace sonoloom::ui {

class Plot : public QCustomPlot {
public:
    explicit Plot(const QString& name);

    // Removes all that is drawn, and takes the theme's colours.
    void restart();

    // A line of text above the axes. Each entry has its mark before it, unless its colour is invalid.
    struct Key {
        enum class Mark { Block, Dashes };
        QString words;
        QColor colour;
        Mark mark = Mark::Block;
    };
    void setHeading(QCPAxisRect* rect, const QString& title, const QList<Key>& keys = {});

    // A bar along the x axis of `rect`.
    QCPBars* addBar(QCPAxisRect* rect, double row, double length, double thickness, const QBrush& brush,
                    const QPen& pen = Qt::NoPen);
    QCPItemText* addText(QCPAxisRect* rect, QPointF place, const QString& words, const QColor& colour);

    // Rows from the top, with their names if `names` is not empty. Returns the width of the names.
    static int setRows(QCPAxisRect* rect, int count, const QStringList& names);

    // Both get a place in the widget.
    std::function<QString(QPoint)> figuresAt;
    std::function<void(QPoint)> clickedAt;

protected:
    bool event(QEvent* event) override;

private:
    class Headings;
    Headings* m_headings;
};

} // namespace sonoloom::ui
