#pragma once

#include "engine/columns/row_builder.h"
#include "engine/ingest/execute.h"

namespace freshet {

/// How files become the rows that the settings' select list reads, when its results go to a table with the rules
/// `table`. A column that goes to the table unchanged is read as the table's type, one that is used only as text is
/// read as text, and one that is not used is not read.
RowRules query_rules(const LoadSettings& settings, FormatName format, const RowRules& table);

/// The plan's type, without the columns that neither a file, nor the user's schema and hints, nor `earlier` had.
Type known_columns(const LoadSettings& settings, const RowRules& source, const Plan& plan, const Type& earlier);

/// Puts the settings' query and `conditions` between a job's rows, whose rules are the table's so far, and its
/// destination. False if there is nothing to put.
bool add_query(Job& job, const LoadSettings& settings, std::vector<RowCondition> conditions);

/// Has the job refuse a query that names a column which is not among `known_columns`. `settings` outlive the job.
void check_query_names(Job& job, const LoadSettings& settings, Type earlier);

/// Whether it is the usual name of a column that Freshet fills.
bool has_own_name(std::string_view column);

}  // namespace freshet
