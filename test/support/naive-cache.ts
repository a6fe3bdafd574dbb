const MiB = 2 ** 20;
const roundUp = (bytes, step) => Math.ceil(bytes / step) * step;

/** PyTorch's rules for ordinary segments, with plain lists and linear scans. It shares no code with the real one. */
export class NaiveCache {
  segments = [];
  top = 0x400000000000;

  constructor({ capacity, maxSplit = Infinity }) {
    Object.assign(this, { capacity, maxSplit });
  }

  get reserved() {
    return this.segments.reduce((sum, { size }) => sum + size, 0);
  }

  freeBlocks(isSmall, stream) {
    return this.segments
      .filter((segment) => segment.isSmall === isSmall && segment.stream === stream)
      .flatMap(({ blocks }) => blocks.filter((block) => !block.isUsed))
      .sort((a, b) => a.size - b.size || a.address - b.address);
  }

  allocate(bytes, stream) {
    const size = roundUp(bytes, 512);
    const isSmall = size <= MiB;
    let block = this.freeBlocks(isSmall, stream).find((each) => each.size >= size);
    if (block && block.size >= (size < this.maxSplit ? this.maxSplit : size + 20 * MiB)) block = undefined;
    const grow = () =>
      this.grow(isSmall ? 2 * MiB : size < 10 * MiB ? 20 * MiB : roundUp(size, 2 * MiB), isSmall, stream);
    block ??= grow();
    if (!block && this.shed(Math.max(size, this.maxSplit), isSmall, stream)) block = grow();
    if (!block) this.emptyCache();
    block ??= grow();
    if (!block) return null;
    const [rest, { blocks }] = [block.size - size, block.segment];
    if (isSmall ? rest >= 512 : rest > MiB && size < this.maxSplit) {
      blocks.splice(blocks.indexOf(block) + 1, 0, { ...block, address: block.address + size, size: rest });
      block.size = size;
    }
    block.isUsed = true;
    return block.address;
  }

  grow(size, isSmall, stream) {
    if (this.reserved + size > this.capacity) return undefined;
    this.top -= size;
    const segment = { size, isSmall, stream, blocks: [] };
    segment.blocks.push({ address: this.top, size, isUsed: false, segment });
    this.segments.push(segment);
    return segment.blocks[0];
  }

  shed(wanted, isSmall, stream) {
    const oversize = this.freeBlocks(isSmall, stream).filter(({ size }) => size >= this.maxSplit);
    const single = oversize.find(({ size }) => size >= wanted);
    let returned = 0;
    for (const block of single ? [single] : oversize.reverse()) {
      if (returned >= wanted) break;
      returned += block.size;
      this.segments = this.segments.filter((segment) => segment !== block.segment);
    }
    return returned >= wanted;
  }

  free(address) {
    const block = this.segments.flatMap(({ blocks }) => blocks).find((each) => each.address === address);
    const { blocks } = block.segment;
    block.isUsed = false;
    for (let at = blocks.length - 1; at > 0; at--) {
      if (!blocks[at].isUsed && !blocks[at - 1].isUsed) blocks[at - 1].size += blocks.splice(at, 1)[0].size;
    }
  }

  emptyCache() {
    this.segments = this.segments.filter(({ blocks }) => blocks.some(({ isUsed }) => isUsed));
  }
}
