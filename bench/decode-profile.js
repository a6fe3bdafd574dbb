// The baseline for reading a profile: `fromBinary` alone. Takes a descriptor set and a gzipped profile.
import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";

const [descriptors, profile] = process.argv.slice(2).map((path) => readFileSync(path));
const schema = createFileRegistry(fromBinary(FileDescriptorSetSchema, descriptors)).getMessage(
  "tensorflow.profiler.XSpace",
);
console.log(fromBinary(schema, gunzipSync(profile)).planes.length);
