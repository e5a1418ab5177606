#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/S3EndpointProvider.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <algorithm>
#include <map>

#include "engine/base/formatted.h"
#include "engine/base/url_text.h"
#include "engine/io/cloud/http_text.h"
#include "engine/io/cloud/s3/aws.h"

namespace freshet::aws {
namespace {

namespace model = Aws::S3::Model;
using Client = const Aws::S3::S3Client&;

/// A request's body, which is not copied.
class Body : private Aws::Utils::Stream::PreallocatedStreamBuf, public Aws::IOStream {
 public:
  explicit Body(std::string_view bytes)
      : PreallocatedStreamBuf(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())), bytes.size()),
        Aws::IOStream(static_cast<PreallocatedStreamBuf*>(this)) {}
};

/// Working an endpoint out from its rules is a good part of a small request's work, and one bucket's is the same for
/// every key.
class KeptEndpoints final : public Aws::S3::Endpoint::S3EndpointProvider {
 public:
  Aws::Endpoint::ResolveEndpointOutcome ResolveEndpoint(
      const Aws::Endpoint::EndpointParameters& parameters) const override {
    if (!std::ranges::contains(parameters, "Key", &Aws::Endpoint::EndpointParameter::GetName)) {
      return S3EndpointProvider::ResolveEndpoint(parameters);
    }
    std::call_once(resolved_, [&] { kept_ = S3EndpointProvider::ResolveEndpoint(parameters); });
    return kept_;
  }

 private:
  mutable std::once_flag resolved_;
  mutable Aws::Endpoint::ResolveEndpointOutcome kept_;
};

template <typename Request>
Request request_for(const RegionalS3& s3, const std::string& key) {
  Request request;
  request.SetBucket(s3.bucket());
  request.SetKey(key);
  return request;
}

void set_body(auto& request, std::string_view bytes) {
  request.SetBody(std::make_shared<Body>(bytes));
  request.SetContentLength(std::ssize(bytes));
  request.SetContentType("application/octet-stream");
}

ObjectInfo info_of(const auto& object, uint64_t size) {
  return {size, object.GetLastModified().Seconds(), unquoted_tag(object.GetETag())};
}

class S3Upload final : public UploadClient {
 public:
  S3Upload(RegionalS3& s3, std::string key) : s3_(s3), key_(std::move(key)) {
    const auto request = request_for<model::CreateMultipartUploadRequest>(s3_, key_);
    id_ = s3_.make([&](Client client) { return client.CreateMultipartUpload(request); }).GetUploadId();
  }

  void put_part(size_t number, std::string_view bytes) override {
    const int part = static_cast<int>(number) + 1;
    auto request = of_upload<model::UploadPartRequest>();
    request.SetPartNumber(part);
    set_body(request, bytes);
    const std::string tag = s3_.make([&](Client client) { return client.UploadPart(request); }).GetETag();
    const std::scoped_lock lock(mutex_);
    tags_[part] = tag;
  }

  void complete() override {
    model::CompletedMultipartUpload parts;
    for (const auto& [part, tag] : tags_) parts.AddParts(model::CompletedPart().WithPartNumber(part).WithETag(tag));
    auto request = of_upload<model::CompleteMultipartUploadRequest>();
    request.SetMultipartUpload(std::move(parts));
    s3_.make([&](Client client) { return client.CompleteMultipartUpload(request); });
  }

  void abort() override {
    s3_.make(
        [&](Client client) { return client.AbortMultipartUpload(of_upload<model::AbortMultipartUploadRequest>()); });
  }

 private:
  template <typename Request>
  Request of_upload() const {
    auto request = request_for<Request>(s3_, key_);
    request.SetUploadId(id_);
    return request;
  }

  RegionalS3& s3_;
  std::string key_;
  std::string id_;
  std::mutex mutex_;
  std::map<int, std::string> tags_;
};

class S3Bucket final : public BucketClient {
 public:
  explicit S3Bucket(const ClientSettings& settings) : s3_(settings) {}

  /// Directory buckets do not.
  bool lists_in_order() const override { return !s3_.bucket().ends_with("--x-s3"); }

  ObjectPage list(const ListRequest& wanted) override {
    model::ListObjectsV2Request request;
    request.SetBucket(s3_.bucket());
    request.SetPrefix(wanted.prefix);
    request.SetEncodingType(model::EncodingType::url);  // XML cannot hold every key.
    if (wanted.by_folder) request.SetDelimiter("/");
    if (!wanted.token.empty()) request.SetContinuationToken(wanted.token);
    if (wanted.token.empty() && !wanted.after.empty()) request.SetStartAfter(wanted.after);
    const auto result = s3_.make([&](Client client) { return client.ListObjectsV2(request); });
    if (result.GetName().empty() || (result.GetIsTruncated() && result.GetNextContinuationToken().empty())) {
      throw Refusal(200, "", "the reply is not a whole page of a listing");
    }

    const auto key_of = [is_encoded = result.GetEncodingType() == model::EncodingType::url](const std::string& key) {
      return is_encoded ? form_decode(key) : key;
    };
    ObjectPage page{.token = result.GetIsTruncated() ? result.GetNextContinuationToken() : ""};
    for (const model::Object& object : result.GetContents()) {
      page.objects.push_back({key_of(object.GetKey()), info_of(object, object.GetSize())});
    }
    for (const model::CommonPrefix& folder : result.GetCommonPrefixes())
      page.folders.push_back(key_of(folder.GetPrefix()));
    return page;
  }

  ObjectInfo head(const std::string& key) override {
    const auto request = request_for<model::HeadObjectRequest>(s3_, key);
    const auto result = s3_.make([&](Client client) { return client.HeadObject(request); });
    return info_of(result, result.GetContentLength());
  }

  ObjectPiece get(const std::string& key, uint64_t offset, uint64_t length, const std::string& tag) override {
    auto request = request_for<model::GetObjectRequest>(s3_, key);
    request.SetRange(formatted("bytes={}-{}", offset, offset + length - 1));
    if (!tag.empty()) request.SetIfMatch(quoted_tag(tag));
    const auto result = s3_.make([&](Client client) { return client.GetObject(request); });
    const auto bytes = static_cast<uint64_t>(result.GetContentLength());
    ObjectPiece piece{info_of(result, whole_size(result.GetContentRange(), bytes))};
    piece.bytes.resize(bytes);
    piece.bytes.resize(result.GetBody().read(piece.bytes.data(), result.GetContentLength()).gcount());
    return piece;
  }

  std::string put(const std::string& key, std::string_view bytes, const Condition& condition) override {
    auto request = request_for<model::PutObjectRequest>(s3_, key);
    set_body(request, bytes);
    if (condition.absent) request.SetIfNoneMatch("*");
    if (!condition.tag.empty()) request.SetIfMatch(quoted_tag(condition.tag));
    return unquoted_tag(s3_.make([&](Client client) { return client.PutObject(request); }).GetETag());
  }

  void remove(const std::string& key, const std::string& tag) override {
    auto request = request_for<model::DeleteObjectRequest>(s3_, key);
    if (!tag.empty()) request.SetIfMatch(quoted_tag(tag));
    s3_.make([&](Client client) { return client.DeleteObject(request); });
  }

  std::unique_ptr<UploadClient> start_upload(const std::string& key) override {
    return std::make_unique<S3Upload>(s3_, key);
  }

 private:
  RegionalS3 s3_;
};

}  // namespace

std::string RegionalS3::region() const { return current().second; }

std::pair<std::shared_ptr<const Aws::S3::S3Client>, std::string> RegionalS3::current() const {
  const std::scoped_lock lock(mutex_);
  return {client_, region_};
}

void RegionalS3::follow(const Aws::Http::HeaderValueCollection& headers, const std::string& used_region) {
  const auto named = headers.find("x-amz-bucket-region");
  if (named == headers.end() || named->second.empty() || named->second == used_region) return;
  move_to(named->second);
  throw Refusal(301, "PermanentRedirect", "the bucket is in " + named->second);
}

void RegionalS3::move_to(const std::string& region) {
  const std::scoped_lock lock(mutex_);
  if (client_ && region == region_) return;
  const ClientSettings& settings = account_.settings();
  const Aws::S3::S3ClientConfiguration config(account_.configuration(settings.endpoint, region, settings.timeout),
                                              Aws::Client::AWSAuthV4Signer::PayloadSigningPolicy::Never,
                                              settings.endpoint.empty());
  region_ = config.region;
  client_ = std::make_shared<Aws::S3::S3Client>(account_.credentials(), std::make_shared<KeptEndpoints>(), config);
}

}  // namespace freshet::aws

freshet::BucketClient* freshet::freshet_open_bucket(const ClientSettings& settings) {
  return new aws::S3Bucket(settings);
}
