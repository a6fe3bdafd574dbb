const round = (bytes) => Math.ceil(bytes / 256) * 256;
const sum = (items) => items.reduce((bytes, item) => bytes + item.size, 0);

/** The allocator's rules with plain lists and linear scans. It shares no code with the real one. */
export class NaiveModel {
  regions = [];
  spareRecords = [];
  queue = [];
  stamps = 0;
  frontier = 0;
  actions = 0;
  held = 0;
  stats = {
    numAllocs: 0,
    bytesInUse: 0,
    peakBytesInUse: 0,
    largestAllocSize: 0,
    poolBytes: 0,
    peakPoolBytes: 0,
  };

  constructor({ device = {}, ...options }) {
    Object.assign(this, { allowGrowth: true, fragmentationFraction: 0, ...options });
    this.device = { capacity: Infinity, base: 0x7f0000000000, gap: 0, direction: "up", ...device };
    this.cursor = this.device.base;
    this.nextRegion = round(this.allowGrowth ? Math.min(this.limit, 2 ** 21) : this.limit);
  }

  get chunks() {
    return this.regions.flatMap((region) => region.chunks);
  }

  allocate(bytes, { opName, freedBefore = 0 } = {}) {
    if (bytes === 0) return null;
    const size = round(bytes);
    const find = () =>
      this.chunks
        .filter(
          (chunk) => !chunk.inUse && chunk.size >= size && !(freedBefore > 0 && chunk.stamp > freedBefore),
        )
        .sort((a, b) => a.size - b.size || a.address - b.address)[0];
    this.mergePass(0);
    const chunk =
      find() ||
      (this.extend(size) && find()) ||
      (freedBefore === 0 && this.mergePass(size) && find()) ||
      (this.collect(size) && this.extend(size) && find());
    if (!chunk) return null;

    const cap = this.fragmentationFraction ? Math.trunc(this.fragmentationFraction * this.limit) : 2 ** 27;
    if (chunk.size > size && (chunk.size >= 2 * size || chunk.size - size >= cap)) {
      const { chunks } = chunk.region;
      const rest = this.record(chunk.region, chunk.address + size, chunk.size - size, chunk.stamp);
      chunks.splice(chunks.indexOf(chunk) + 1, 0, rest);
      chunk.size = size;
    }
    Object.assign(chunk, { inUse: true, requested: bytes, opName, action: ++this.actions });
    this.stats.numAllocs++;
    this.stats.largestAllocSize = Math.max(this.stats.largestAllocSize, chunk.size);
    this.recount();
    return chunk.address;
  }

  free(address) {
    if (address === null) return;
    const chunk = this.chunks.find((candidate) => candidate.address === address);
    Object.assign(chunk, { inUse: false, action: ++this.actions });
    if (this.timingCounter) {
      chunk.stamp = ++this.stamps;
      this.queue.push(chunk);
    } else {
      this.merge(chunk, false);
    }
    this.recount();
  }

  setSafeFrontier(count) {
    this.frontier = Math.max(this.frontier, count);
  }

  clearStats() {
    Object.assign(this.stats, { numAllocs: 0, largestAllocSize: 0, peakBytesInUse: this.stats.bytesInUse });
  }

  recount() {
    const { stats } = this;
    stats.bytesInUse = sum(this.chunks.filter((chunk) => chunk.inUse));
    stats.poolBytes = sum(this.chunks);
    stats.peakBytesInUse = Math.max(stats.peakBytesInUse, stats.bytesInUse);
    stats.peakPoolBytes = Math.max(stats.peakPoolBytes, stats.poolBytes);
  }

  record(region, address, size, stamp) {
    const record = this.spareRecords.pop() ?? { requested: 0, action: 0 };
    return Object.assign(record, { region, address, size, stamp, inUse: false });
  }

  merge(chunk, forced) {
    const { chunks } = chunk.region;
    const join = (lower, upper) => {
      if (!lower || !upper || lower.inUse || upper.inUse) return false;
      if (!forced && (lower.stamp || upper.stamp)) return false;
      lower.size += upper.size;
      lower.stamp = Math.max(lower.stamp, upper.stamp);
      this.spareRecords.push(...chunks.splice(chunks.indexOf(upper), 1));
      return true;
    };
    const index = chunks.indexOf(chunk);
    join(chunk, chunks[index + 1]);
    return join(chunks[index - 1], chunk) ? chunks[index - 1] : chunk;
  }

  mergePass(needed) {
    const startingAt = (address) => this.chunks.find((chunk) => chunk.address === address);
    const noted = [];
    for (const record of this.queue.splice(0)) {
      if (record.inUse || this.spareRecords.includes(record)) continue;
      if (record.stamp < this.frontier) record.stamp = 0;
      if (record.stamp === 0 || needed) noted.push(record.address);
      else this.queue.push(record);
    }
    let enough = false;
    for (const address of noted) {
      const chunk = startingAt(address);
      if (chunk && enough) this.queue.push(chunk);
      if (!chunk || enough) continue;
      const merged = this.merge(chunk, needed > 0);
      if (needed && merged !== chunk && merged.stamp) this.queue.push(merged);
      if (needed && merged.size >= needed) enough = true;
    }
    return enough;
  }

  extend(needed) {
    const available = Math.floor((this.limit - sum(this.chunks)) / 256) * 256;
    if (needed > available) return false;
    const before = this.nextRegion;
    while (this.nextRegion < needed) this.nextRegion *= 2;
    let size = Math.min(this.nextRegion, available);
    while (sum(this.chunks) + size > this.device.capacity) {
      size = Math.min(size - 256, round(Math.trunc(Math.fround(Math.fround(size) * Math.fround(0.9)))));
      if (size < needed) return false;
    }
    if (this.nextRegion === before) this.nextRegion *= 2;

    const { direction, gap, coalesce } = this.device;
    const address = direction === "up" ? this.cursor : this.cursor - size;
    this.cursor += (direction === "up" ? 1 : -1) * (size + gap);
    let region = coalesce && this.regions.find((other) => other.address + sum(other.chunks) === address);
    if (!region) {
      region = { address, chunks: [] };
      this.regions = [...this.regions, region].sort((a, b) => a.address - b.address);
    }
    region.chunks.push(this.record(region, address, size, 0));
    this.merge(region.chunks.at(-1), false);
    this.recount();
    return true;
  }

  collect(needed) {
    const empty = this.regions.filter((region) => region.chunks.every((chunk) => !chunk.inUse));
    const returned = empty.flatMap((region) => region.chunks);
    if (!this.garbageCollection || !empty.length) return false;
    if (needed > this.limit - sum(this.chunks) + sum(returned)) return false;
    this.spareRecords.push(...returned);
    this.regions = this.regions.filter((region) => !empty.includes(region));
    this.recount();
    return true;
  }
}
