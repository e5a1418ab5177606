#pragma once

#include <map>
#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <vector>

#include "engine/discovery/link_table.h"
#include "engine/discovery/listing.h"
#include "engine/discovery/rules.h"
#include "engine/discovery/task_pool.h"
#include "engine/io/descriptor.h"
#include "engine/io/folder_reader.h"

namespace freshet {

/// The part of a folder that list_paths was asked about.
struct Scope {
  bool whole = false;
  std::map<std::string, Scope, std::less<>> children;

  /// The scope of an entry; null for all of it.
  const Scope* within(std::string_view name) const;
};

/// A folder that a walk has reached.
struct Visit {
  /// Below the source: "" or "a/b/".
  std::string path;
  /// Canonical.
  std::string real_path;
  Place place;
  /// That of the link it was reached by, or 0. See LinkTable.
  size_t rank = 0;
  /// Null for all of it.
  const Scope* scope = nullptr;
};

/// What was found in a folder.
struct ScannedFolder {
  Visit visit;
  Descriptor descriptor;
  std::optional<FileVersion> version;
  std::vector<std::string> subfolder_names;
  /// Holds the names of `files`.
  std::pmr::monotonic_buffer_resource names;
  std::vector<ListedFile> files;
  /// The subfolders to enter.
  std::vector<Visit> subfolders;
  /// The links that are selected unless an older one, which may be anywhere, leads to the same place.
  std::vector<Link> links;
  /// Of a huge folder: what is left for scan_part to read, and the parts that hold the names of absorbed files.
  std::vector<FolderPart> unread;
  std::vector<std::shared_ptr<ScannedFolder>> parts;

  void add_file(std::string_view name, uint64_t inode);
  /// Takes over what was found in `parts`.
  void absorb_parts();
};

/// What the folders of one walk share.
struct WalkContext {
  const Source& source;
  const Rules& rules;
  const LinkTable& links;
  const ListVisitor& visitor;
  const TaskPool& pool;

  /// Tells the visitor of something that is not selected.
  void omit(std::string_view folder, std::string_view name, bool is_folder, Omission why, int error = 0) const;
  /// Opens the folder, or reports why not and returns false. Throws if it is the source.
  bool open(ScannedFolder& folder) const;
  /// Says nothing of a folder that is gone. Throws if it is the source.
  void report_unreadable(const Visit& visit, int error) const;
};

/// Reads an open folder and sorts its entries into files, subfolders, links and omissions. Returns whether its files
/// are to be visited: they are not if it could not be read or is known to be unchanged, or if the walk has stopped.
bool scan_folder(const WalkContext& walk, ScannedFolder& folder, Buffer& scratch);

/// Reads `whole.unread[index]` into `part`, which has the same visit. Returns 0, or an errno that it has not reported.
int scan_part(const WalkContext& walk, const ScannedFolder& whole, size_t index, ScannedFolder& part, Buffer& scratch);

}  // namespace freshet
