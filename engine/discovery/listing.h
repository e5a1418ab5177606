#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/discovery/selection.h"
#include "engine/io/file_version.h"
#include "engine/io/source_reader.h"

namespace freshet {

/// A folder, and which files below it count.
struct Source {
  /// As canonical_location gives it.
  std::string root;
  Selection selection;
};

/// What the user's SOURCE means: a folder, one file, or a glob such as `landing/*/*.json` where nothing has that very
/// name. Throws an Error that names a missing source, and a usage error for a malformed glob or regular expression.
Source resolve_source(std::string_view source, Selection selection);

struct ListedFile {
  /// A NUL follows it.
  std::string_view name;
  /// For a link, its target's. 0 for an object that was only named, and may not exist.
  uint64_t inode = 0;
};

/// The selected files of one folder, or a contiguous slice of them. It and its views last until the visitor returns.
class ListedBatch {
 public:
  /// Below the source: "" or "a/b/".
  std::string_view folder;
  /// Sorted by raw name bytes. A folder with no selected file gives one empty batch.
  std::span<const ListedFile> files;

  /// Whether the folder was read, so that `files` is every selected name from `from` up to, but not including, `until`.
  /// False where list_paths looked only at the names that it was given.
  bool complete = true;
  /// Empty in a folder's first slice.
  std::string_view from;
  /// Empty in a folder's last slice.
  std::string_view until;

  /// The folder's version from before it was read, for ListVisitor::unchanged. Unset where an equal version would prove
  /// nothing (the folder changed in the last seconds, or holds links), and where there is no such hook.
  std::optional<FileVersion> version;
  /// The names of the folder's direct subfolders, entered or not, in no order. Set along with `version`.
  std::span<const std::string> subfolders;

  /// Whether the folder has an entry of this name now, selected or not. One system call.
  virtual bool has(std::string_view name) const = 0;
  /// The same for the folder and each one above it, up to the source.
  virtual bool has_here_or_above(std::string_view name) const = 0;
  /// The state of `files[i]` for each `i` in `chosen`, in that order, through links.
  virtual std::vector<FileStat> stat(std::span<const uint32_t> chosen) const = 0;
  /// The same for all of `files`.
  std::vector<FileStat> stat_all() const;

 protected:
  ~ListedBatch() = default;
};

enum class Omission {
  skipped_name,
  no_glob_match,
  excluded_folder,
  not_recursive,
  /// A link to what is selected under another path: its own, or that of an older link.
  link_to_selected,
  /// A pipe, socket or device, or a link to nothing.
  not_regular,
  /// Held back.
  link_leaves_source,
  /// Held back.
  unreadable,
  /// Held back: a prefix in a bucket with an empty name, `.` or `..` in it.
  odd_key,
};

/// Something that was seen and not selected. A folder stands for all that is below it.
struct Omitted {
  /// Below the source. A folder's ends in '/'.
  std::string_view path;
  Omission why = Omission::skipped_name;
  /// The errno behind `unreadable`.
  int error = 0;

  /// For the user, without the path: the cause, and the option that changes it.
  std::string reason() const;
};

/// A piece of a listing: all that is in and below a folder ("" or "a/b/"). In a bucket, only the keys past `after` and
/// up to `until`, where those are not empty.
struct ListingPart {
  std::string folder;
  std::string after;
  std::string until;
};

/// Every member may be unset, and is called from several threads at once. An exception ends the listing and is
/// rethrown.
struct ListVisitor {
  std::function<void(const ListedBatch&)> files;
  /// What needs the user's attention: links that leave the source, and what cannot be read.
  std::function<void(const Omitted&)> held;
  /// The rest of what is not selected.
  std::function<void(const Omitted&)> skipped;
  /// From list_paths only: a given path, or a folder on the way to one, that does not exist. It has no final '/'.
  std::function<void(std::string_view path)> gone;
  /// From a listing of a whole source in a bucket, where a wrong path is no error: nothing at all is there.
  std::function<void()> vacant;
  /// Asked before a folder is read. Given the `subfolders` of an earlier batch with this `folder` and `version`, the
  /// listing goes on into those and gives no batch for the folder itself.
  std::function<std::optional<std::vector<std::string>>(std::string_view folder, const FileVersion& version)> unchanged;
  /// Offered each part that is about to be read. One that it takes is left out, for `list_parts` to visit.
  std::function<bool(const ListingPart&)> takes;

  /// `held` or `skipped`.
  const std::function<void(const Omitted&)>& told_of(Omission why) const {
    return why == Omission::link_leaves_source || why == Omission::unreadable || why == Omission::odd_key ? held
                                                                                                          : skipped;
  }
};

/// How a folder's files are put in batches. Only by `name` is a batch sorted, and do `from` and `until` mean anything.
enum class FileOrder {
  name,
  /// The quickest for a visitor that will `stat` every file.
  inode,
  /// The quickest for names alone. A huge folder's batches may come before all of it has been read.
  any,
};

struct ListSettings {
  /// Every core if 0.
  unsigned threads = 0;
  /// How ListedBatch::stat asks. `automatic` is plain calls, which are the faster.
  IoMode io = IoMode::automatic;
  FileOrder order = FileOrder::name;
  /// Ends the listing early once set.
  const std::atomic<bool>* stop = nullptr;
};

/// Visits everything below the source, folders in any order. Returns false if it was stopped.
/// Throws if the source itself cannot be read.
bool list_source(const Source& source, const ListSettings& settings, const ListVisitor& visitor);

/// Visits what list_source would at these paths below the source, each thing once. A path may name a file, or a folder
/// (with or without a final '/'; "" is the source), which stands for all that is below it. In a bucket a folder needs
/// its '/'.
bool list_paths(const Source& source, std::span<const std::string> paths, const ListSettings& settings,
                const ListVisitor& visitor);

/// Visits what a listing of this source left to ListVisitor::takes.
bool list_parts(const Source& source, std::span<const ListingPart> parts, const ListSettings& settings,
                const ListVisitor& visitor);

}  // namespace freshet
