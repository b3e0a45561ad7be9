// Two fields that set a band by its edges, for a step whose parameters are its centre and its width.
#pragma once

#include "core/chain/chain.h"
#include "core/engine/record.h"

#include <QString>
#include <QWidget>

class QLineEdit;

namespace sonoloom::ui {

class BandEditor : public QWidget {
    Q_OBJECT
public:
    BandEditor();

    // It hides itself if the step has no band. The edges of a band that is drawn show faintly, as `record` has them.
    void showStep(const Step& step, const StepRecord* record);

    // So that it is not committed to the next step.
    void dropTypedText();

signals:
    // Fixed values for the step's two parameters.
    void edited(const sonoloom::DrawnValue& centre, const sonoloom::DrawnValue& width);

private:
    void accept(QLineEdit* edit, const QString& typed);
    void showEdges();

    const Parameter* m_centre = nullptr;
    const Parameter* m_width = nullptr;
    Interval m_edges;
    bool m_isFixed = false;
    QLineEdit* m_low;
    QLineEdit* m_high;
};

} // namespace sonoloom::ui
