// Data sets whose rows only Python can read: Parquet files in a batch, and the rows of Hugging Face's datasets.
#pragma once

#include "app/python/native/binding.h"
#include "core/batch/parquet_job.h"

namespace sonoloom::python {

// The caller keeps `settings` alive while the job runs.
std::shared_ptr<const ParquetJob> parquetJobOf(nb::handle settings);

void bindTables(nb::handle scope);

} // namespace sonoloom::python
