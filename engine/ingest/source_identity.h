#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/ledger/ledger.h"

namespace freshet {

/// The known source with this id, or with this root if no id is given; null if there is none. A root serves as an id
/// too.
const KnownSource* find_source(std::span<const KnownSource> known, const std::string& id, const std::string& root);

/// The id of a new source: `given`, or else one made from its root. Throws a usage error for one that cannot be used.
std::string new_source_id(std::span<const KnownSource> known, const std::string& given, const std::string& root);

/// The sources' ids and roots, as a sentence for the end of a message.
std::string describe_sources(std::span<const KnownSource> known);

/// Throws if a run that reads sources of `kind` was given a known one of another.
void check_kind(const KnownSource& source, SourceKind kind);

/// Throws if the table is no longer the one that had `id`.
void check_same_table(const DeltaTable& table, const std::string& id);
/// The same for the table that is at `location` now. Opening a flow there would make its folders.
void check_same_table(const std::string& location, const std::string& id);

/// Throws if `source` lies inside or around another known one.
void refuse_nested(std::span<const KnownSource> known, const KnownSource& source);

/// Throws if files at `source` match a known source's by path and content. One match is enough, unless the user has
/// `named` the new source; then it takes half of the known one's files.
void refuse_matching(const DeltaTable& table, std::span<const KnownSource> known, const KnownSource& source, bool named,
                     const std::string& state);

/// The changes that keep each of the ledger's records at its file when the root moves up or down its tree. A file that
/// is then outside the root gets a path that starts with "../". There are none if the two roots are unrelated.
std::vector<FileRecord> rerooted(const Ledger& ledger, const std::string& old_root, const std::string& new_root);

}  // namespace freshet
