// What the Batch tab says of a job before it starts.
#pragma once

#include "core/batch/batch.h"

#include <QString>

namespace sonoloom::ui {

// The inputs, the outputs and the disk space, a line each, and then the estimate's notes.
QString estimateText(const BatchEstimate& estimate, const BatchJob& job);

QString forecastText(const Forecast& forecast, const Shape& clip, bool cuts);

// Empty if the chain keeps the length of a clip that is cut.
QString lengthWarning(const Chain& chain, const Shape& clip, const Shape& longestOutput);

// Empty unless noise is added at an SNR before the sample rate is lowered, which takes some of the noise away.
QString snrWarning(const Chain& chain, int highestInputRate);

// Whether a step that is not bypassed labels the sounds that it adds.
bool labelsAddedSounds(const Chain& chain);

} // namespace sonoloom::ui
