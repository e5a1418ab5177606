#include <bzlib.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <random>
#include <vector>

#include "engine/base/error.h"
#include "engine/formats/text/contents.h"
#include "engine/formats/text/encoding.h"
#include "engine/formats/text/file_name.h"

namespace freshet {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using Members = std::vector<std::pair<std::string, std::string>>;

template <typename Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

std::string little_endian(uint64_t value, size_t bytes) { return {reinterpret_cast<const char*>(&value), bytes}; }

std::string crc_of(std::string_view text) {
  return little_endian(crc32_gzip_refl(0, reinterpret_cast<const uint8_t*>(text.data()), text.size()), 4);
}

std::string deflated(std::string text) {
  std::string out(text.size() * 2 + 1000, 0);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->end_of_stream = 1;
  stream->next_in = reinterpret_cast<uint8_t*>(text.data());
  stream->avail_in = text.size();
  stream->next_out = reinterpret_cast<uint8_t*>(out.data());
  stream->avail_out = out.size();
  EXPECT_EQ(isal_deflate_stateless(stream.get()), COMP_OK);
  return out.substr(0, stream->total_out);
}

/// With an extra field, a name and a comment in its header.
std::string gzip_named(const std::string& text, const std::string& name) {
  return "\x1F\x8B\x08\x1C\0\0\0\0\0\x03\x04\0xy\0\0"s + name + "\0note\0"s + deflated(text) + crc_of(text) +
         little_endian(text.size(), 4);
}

std::string gzip(const std::string& text) { return gzip_named(text, "a"); }

std::string zstd(const std::string& text) {
  std::string out(ZSTD_compressBound(text.size()), 0);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  return out.substr(0, ZSTD_compress2(context.get(), out.data(), out.size(), text.data(), text.size()));
}

std::string bzip2(const std::string& text) {
  std::string source = text;
  std::string out(text.size() * 2 + 1000, 0);
  unsigned size = out.size();
  EXPECT_EQ(BZ2_bzBuffToBuffCompress(out.data(), &size, source.data(), source.size(), 1, 0, 0), BZ_OK);
  return out.substr(0, size);
}

struct ZipFaults {
  bool encrypted = false;
  bool wrong_crc = false;
};

std::string zip(const Members& members, ZipFaults faults = {}) {
  std::string body;
  std::string directory;
  for (const auto& [name, text] : members) {
    const std::string data = deflated(text);
    const std::string header = "\x14\0"s + little_endian(faults.encrypted ? 1 : 0, 2) + "\x08\0\0\0\x21\0"s +
                               crc_of(faults.wrong_crc ? "other" : text) + little_endian(data.size(), 4) +
                               little_endian(text.size(), 4) + little_endian(name.size(), 4);
    directory.append("PK\x01\x02\x14\0"s)
        .append(header)
        .append(10, 0)
        .append(little_endian(body.size(), 4))
        .append(name);
    body.append("PK\x03\x04").append(header).append(name).append(data);
  }
  return body + directory + "PK\x05\x06\0\0\0\0"s + little_endian(members.size() * 0x10001, 4) +
         little_endian(directory.size(), 4) + little_endian(body.size(), 6);
}

Members unpack(const std::string& file, size_t piece_bytes = 4096) {
  const auto input = memory_input(file);
  const auto contents = open_contents(*input, file.size(), compression_of(file.substr(0, kMagicBytes)));
  Members members;
  std::string piece(piece_bytes, 0);
  while (contents->next_member()) {
    std::string& text = members.emplace_back(contents->member_name(), "").second;
    for (size_t count = piece_bytes; count == piece_bytes;) {
      count = contents->read(piece);
      text.append(piece, 0, count);
    }
  }
  EXPECT_LE(contents->stored_bytes_read(), file.size());
  return members;
}

std::string unpack_error(const std::string& file) {
  return error_of([&] { unpack(file); });
}

Members only(const std::string& text) { return {{"", text}}; }

std::string numbers(size_t count) {
  std::mt19937_64 random(count);
  std::string text;
  while (count-- > 0) text.append(std::to_string(random())).push_back('\n');
  return text;
}

TEST(FileName, GivesTheFormatUnderItsSuffixes) {
  for (const char* path : {"a.json", "d/A.JSONL.GZ", "a.ndjson.1", "a.json-20240131.zst", "a.json.2024-01-31.bz2",
                           "a.json.gz.2", "a.csv.json", "2024.01.json"}) {
    EXPECT_EQ(format_of(path), FormatName::json) << path;
  }
  for (const char* path : {"a.CSV", "a.tsv.zip", "a.psv_1"}) EXPECT_EQ(format_of(path), FormatName::csv) << path;
  for (const char* path : {"", "1", "a.zip", "json", "a.json/1", "a.json.bak", "a.json1", "a.txt"}) {
    EXPECT_EQ(format_of(path), FormatName::unknown) << path;
  }
  EXPECT_EQ(unrotated("d.1/app.log.12.gz"), "d.1/app.log");
  EXPECT_EQ(unrotated("d.x/part-0001.gz"), "d.x/part-0001");
  EXPECT_TRUE(named_compressed("a.Zst"));
  EXPECT_FALSE(named_compressed("a.gz/b"));
}

TEST(Contents, JoinsStreamsAtAnyPieceSize) {
  const std::string large = numbers(20'000);
  for (const auto pack : {gzip, zstd, bzip2}) {
    for (const size_t piece : {1, 2, 3}) {
      EXPECT_EQ(unpack(pack("") + pack("a") + pack("") + pack("bc") + std::string(700, 0), piece), only("abc"));
    }
    const std::string packed = pack(large);
    for (const size_t piece : {size_t{1000}, large.size(), large.size() * 3}) {
      EXPECT_TRUE(unpack(packed + packed, piece) == only(large + large));
    }
  }
  const std::string skippable = "\x5E\x2A\x4D\x18\x03\0\0\0xyz"s;
  EXPECT_EQ(unpack(skippable + zstd("a") + skippable), only("a"));
}

TEST(Contents, GzipMembersMayMeetAnywhereInAFetch) {
  const std::string second = gzip("second");
  for (size_t name_bytes = 128 * 1024 - 100; name_bytes < 128 * 1024; ++name_bytes) {
    ASSERT_EQ(unpack(gzip_named("first ", std::string(name_bytes, 'n')) + second), only("first second")) << name_bytes;
  }
}

TEST(Contents, EveryCutIsDetected) {
  const std::string text = numbers(20);
  for (const auto pack : {gzip, zstd, bzip2}) {
    const std::string file = pack(text) + pack(text);
    for (size_t size = 6; size < file.size(); ++size) {
      if (size == file.size() / 2) continue;
      ASSERT_THAT(unpack_error(file.substr(0, size)), HasSubstr("cut short")) << size;
    }
  }
  const std::string archive = zip({{"a.csv", text}});
  for (size_t size = 3; size < archive.size(); ++size) {
    ASSERT_THAT(unpack_error(archive.substr(0, size)), HasSubstr("cut short")) << size;
  }
}

TEST(Contents, DamageNeverGivesOtherText) {
  const std::string text = numbers(10);
  for (const auto pack : {gzip, zstd, bzip2}) {
    const std::string file = pack(text);
    EXPECT_THAT(unpack_error(file + "text that follows the stream"), HasSubstr("damaged"));
    for (size_t at = 10; at < file.size(); ++at) {
      std::string damaged = file;
      damaged[at] ^= 0x10;
      ASSERT_TRUE(!unpack_error(damaged).empty() || unpack(damaged) == only(text)) << at;
    }
  }
  EXPECT_THAT(unpack_error("\x28\xB5\x2F\xFD\0\xA0\x01\0\0"s), HasSubstr("128 MiB"));
}

TEST(Contents, AFileThatShrankIsAnError) {
  for (const std::string& file : {"a,b\n"s, gzip("a"), zip({{"a.csv", "a"}})}) {
    const auto input = memory_input(file);
    std::string piece(100, 0);
    EXPECT_THAT(error_of([&] { open_contents(*input, file.size() + 1, compression_of(file))->read(piece); }),
                HasSubstr("shorter"));
  }
}

TEST(Contents, ZipGivesItsDataMembers) {
  const Members data = {{"d/a.csv", numbers(5000)}, {"./license.csv", "x"}, {"empty.json", ""}};
  Members all = {{"d/", ""}, {"__MACOSX/d/a.csv", "x"}, {"d/.DS_Store", "x"}, {"d/Readme.TXT", "x"}, {"LICENSE", "x"}};
  all.insert(all.begin() + 2, data.begin(), data.end());
  EXPECT_TRUE(unpack(zip(all)) == data);
  EXPECT_EQ(unpack(zip({})), Members());
  EXPECT_THAT(unpack_error(zip({{"a.csv", "x"}}, {.wrong_crc = true})), HasSubstr("a.csv is damaged"));
  EXPECT_THAT(unpack_error(zip({{"a.csv", "x"}}, {.encrypted = true})), HasSubstr("a.csv is encrypted"));
  EXPECT_THAT(unpack_error(zip({{"[Content_Types].xml", "x"}})), HasSubstr("save it as CSV"));
}

TEST(Contents, ZipPassesOverChecksumsAndNotices) {
  const Members data = {{"a.csv", "x"}, {"checksums.csv", "x"}, {"notice.json", "x"}};
  Members all = data;
  for (const char* name : {"SHA256SUMS", "d/md5sums.txt", "a.csv.md5", "a.csv.sha256", "NOTICE.txt", "d/_SUCCESS"})
    all.emplace_back(name, "x");
  EXPECT_EQ(unpack(zip(all)), data);
}

TEST(Contents, TextIsNotTakenForAnArchive) {
  for (const char* text : {"", "BZh", "BZh9,b\n1,2\n", "PK,name\n", "PAR1,PAR2\n", "Obj,x\n", "(", "P*M,x"}) {
    EXPECT_EQ(unpack(text), only(text));
  }
  EXPECT_THAT(unpack_error("\xFD\x37zXZ\0\0"s), HasSubstr("xz"));
  EXPECT_THAT(unpack_error("\x04\x22\x4D\x18"), HasSubstr("lz4"));
  EXPECT_THAT(unpack_error("\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"), HasSubstr("Excel"));
}

/// Feeds the bytes one by one and all at once, which must agree.
std::string decoded(std::string_view file, const std::string& named = "") {
  const Encoding encoding = encoding_of(file, named);
  file.remove_prefix(encoding.mark_bytes);
  if (encoding.name.empty()) return std::string(file);
  Buffer whole;
  Transcoder(encoding.name).convert(file, true, whole);
  Buffer pieces;
  Transcoder transcoder(encoding.name);
  for (size_t at = 0; at < file.size(); ++at) transcoder.convert(file.substr(at, 1), false, pieces);
  transcoder.convert({}, true, pieces);
  EXPECT_EQ(pieces.view(), whole.view());
  return std::string(whole.view());
}

TEST(Encoding, MarksWinOverNames) {
  EXPECT_EQ(decoded("\xEF\xBB\xBFé", "latin1"), "é");
  EXPECT_EQ(decoded("\xFF\xFEx\0\x3D\xD8\0\xDE"s), "x😀");
  EXPECT_EQ(decoded("\xFE\xFF\0x"s), "x");
  EXPECT_EQ(decoded("\xFF\xFE\0\0x\0\0\0"s), "x");
  EXPECT_EQ(decoded("\0\0\xFE\xFF\0\0\0x"s), "x");
}

TEST(Encoding, TakesJavasAndPythonsNames) {
  for (const char* name : {"latin1", "latin_1", "ISO-8859-1", "iso8859_15", "Cp1252", "windows-1252"}) {
    EXPECT_EQ(decoded("caf\xE9", name), "café") << name;
  }
  for (const char* name : {"utf8", "utf-8-sig", "US-ASCII", "euc_jp", "EUC-KR", "GBK", "gb18030", "Big5", "koi8_r",
                           "IBM437", "cp850", "MS932", "mac_roman", "utf_16_be"}) {
    EXPECT_EQ(error_of([&] { check_encoding_name(name); }), "");
  }
  EXPECT_EQ(decoded("\x93\xFA\\n", "Shift_JIS"), "日\\n");
  EXPECT_EQ(decoded("x\0y\0"s, "UTF-16"), "xy");
  EXPECT_EQ(decoded("ma", "cp1258"), "ma");
  EXPECT_EQ(decoded(std::string(100, '\x80'), "cp1252").size(), 300U);
  EXPECT_THROW(check_encoding_name("klingon"), Error);
  EXPECT_THROW(check_encoding_name("ASCII//IGNORE"), Error);
}

TEST(Encoding, IsNeverGuessed) {
  EXPECT_THAT(error_of([] { decoded("i\0d\0"s); }), HasSubstr("--encoding"));
  EXPECT_EQ(decoded("id\n1\0\n"s), "id\n1\0\n"s);
  EXPECT_THAT(error_of([] { require_utf8("é\nb\ncaf\xE9\n", 10); }), HasSubstr("line 12 is not UTF-8 (byte 0xE9)"));
  EXPECT_THAT(error_of([] { decoded("a\n\x81", "cp1252"); }), HasSubstr("line 2"));
  EXPECT_THAT(error_of([] { decoded("\xFF\xFEx\0y"s); }), HasSubstr("cut short"));
}

}  // namespace
}  // namespace freshet
