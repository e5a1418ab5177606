#include "engine/formats/text/zip_contents.h"

#include <zip.h>

#include <algorithm>
#include <exception>
#include <initializer_list>
#include <new>
#include <ranges>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/formats/text/side_files.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

/// Beyond what is skipped in a folder: a job's marker, and the notices that come with a download.
bool is_archive_companion(std::string_view name) {
  static constexpr side_files::Words kNotices({"COPYING", "NOTICE"});
  return side_files::is_companion(name) || equals_ignoring_case(name, "_SUCCESS") ||
         kNotices.contains(side_files::without_document_extension(name));
}

bool is_data_member(std::string_view path) {
  for (const auto part : std::views::split(path, '/')) {
    const std::string_view name(part);
    if (name == "__MACOSX" || (name.starts_with('.') && name != "." && name != "..")) return false;
  }
  return !path.ends_with('/') && !path.ends_with('\\') && !is_archive_companion(name_part(path));
}

class ZipError {
 public:
  ZipError() { zip_error_init(&error_); }
  ~ZipError() { zip_error_fini(&error_); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;

  zip_error_t* get() { return &error_; }

 private:
  zip_error_t error_{};
};

/// Answers libzip's requests from an Input. An exception cannot cross libzip, so it waits here.
class InputSource {
 public:
  InputSource(const Input& input, uint64_t size) : input_(input), size_(size) {}

  static zip_int64_t callback(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    auto& source = *static_cast<InputSource*>(self);
    try {
      return source.answer(data, length, command);
    } catch (...) {
      source.failure_ = std::current_exception();
      zip_error_set(source.error_.get(), ZIP_ER_READ, EIO);
      return -1;
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }
  /// Approximate, since libzip reads the directory more than once.
  uint64_t bytes_read() const { return std::min(bytes_read_, size_); }

 private:
  zip_int64_t answer(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_OPEN:
        position_ = 0;
        return 0;
      case ZIP_SOURCE_READ:
        length = std::min(length, size_ - position_);
        read_exactly(input_, position_, {static_cast<char*>(data), length});
        position_ += length;
        bytes_read_ += length;
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t target = zip_source_seek_compute_offset(position_, size_, data, length, error_.get());
        if (target < 0) return -1;
        position_ = static_cast<uint64_t>(target);
        return 0;
      }
      case ZIP_SOURCE_TELL:
        return static_cast<zip_int64_t>(position_);
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = size_;
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_ERROR:
        return zip_error_to_data(error_.get(), data, length);
      default:
        return 0;
    }
  }

  const Input& input_;
  uint64_t size_;
  uint64_t position_ = 0;
  uint64_t bytes_read_ = 0;
  ZipError error_;
  std::exception_ptr failure_;
};

class ZipContents final : public Contents {
 public:
  ZipContents(const Input& input, uint64_t size) : source_(input, size) {
    ZipError error;
    zip_source_t* source = zip_source_function_create(InputSource::callback, &source_, error.get());
    if (source == nullptr) throw std::bad_alloc();
    archive_.reset(zip_open_from_source(source, ZIP_RDONLY, error.get()));
    if (!archive_) {
      zip_source_free(source);  // Only an archive that opened owns it.
      source_.rethrow_failure();
      fail("the zip archive is cut short or damaged ({}); it loads once the file is complete",
           zip_error_strerror(error.get()));
    }
    if (holds("[Content_Types].xml") || (holds("mimetype") && holds("content.xml"))) {
      fail("it is an Excel workbook or another office document; save it as CSV");
    }
  }

  bool next_member() override {
    member_.reset();
    while (next_index_ < static_cast<zip_uint64_t>(zip_get_num_entries(archive_.get(), 0))) {
      const zip_uint64_t index = next_index_++;
      const char* name = zip_get_name(archive_.get(), index, ZIP_FL_ENC_GUESS);
      name_ = name == nullptr ? "" : name;
      if (!is_data_member(name_)) continue;
      member_.reset(zip_fopen_index(archive_.get(), index, 0));
      if (!member_) fail_member(zip_get_error(archive_.get()));
      return true;
    }
    return false;
  }

  std::string_view member_name() const override { return name_; }

  size_t read(std::span<char> into) override {
    size_t filled = 0;
    while (member_ && filled < into.size()) {
      // libzip checks the CRC in the read that finds the member's end.
      const zip_int64_t count = zip_fread(member_.get(), into.data() + filled, into.size() - filled);
      if (count < 0) fail_member(zip_file_get_error(member_.get()));
      if (count == 0) member_.reset();
      filled += static_cast<size_t>(count);
    }
    return filled;
  }

  uint64_t stored_bytes_read() const override { return source_.bytes_read(); }

 private:
  bool holds(const char* name) const { return zip_name_locate(archive_.get(), name, 0) >= 0; }

  [[noreturn]] void fail_member(zip_error_t* error) const {
    source_.rethrow_failure();
    const std::string name = printable(name_);
    switch (zip_error_code_zip(error)) {
      case ZIP_ER_NOPASSWD:
      case ZIP_ER_ENCRNOTSUPP:
        fail("its member {} is encrypted; unpack the archive with its password", name);
      case ZIP_ER_COMPNOTSUPP:
        fail("its member {} is compressed by a method that cannot be read, such as Deflate64; unpack the archive",
             name);
      default:
        fail("its member {} is damaged ({}); replace the file with a good copy", name, zip_error_strerror(error));
    }
  }

  InputSource source_;
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_{nullptr, zip_discard};
  std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member_{nullptr, zip_fclose};
  zip_uint64_t next_index_ = 0;
  std::string_view name_;  // The archive owns the text.
};

}  // namespace

std::unique_ptr<Contents> open_zip(const Input& input, uint64_t size) {
  return std::make_unique<ZipContents>(input, size);
}

}  // namespace freshet
