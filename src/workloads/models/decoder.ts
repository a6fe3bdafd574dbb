import { roundUpTo } from "../../base/units.js";
import { type Graph, SAVES_INPUT, SAVES_OUTPUT } from "./graph.js";
import { type Tensor, tensorLike } from "./tensors.js";

export interface Dimensions {
  depth: number;
  width: number;
  heads: number;
  kvHeads: number;
  hidden: number;
  vocabulary: number;
}

const HALF = "bfloat16";
/** Flash attention's backward pass works on so many tokens at a time. */
const FLASH_TILE = 128;

/**
 * One pass of a decoder with RMS norms, rotary positions and gated feed-forward layers, as PyTorch runs it under
 * autocast. A `hold` stands where a Python variable goes out of scope.
 */
export class Decoder {
  private readonly graph: Graph;
  private readonly dimensions: Dimensions;
  /** Autocast keeps its 16-bit copy of each weight until the forward pass ends, even with checkpointing. */
  private readonly copies: Tensor[] = [];
  /** Ops are named alike in every block, as their lines of code are, so only this tells the blocks' weights apart. */
  private layer = 0;

  constructor(graph: Graph, dimensions: Dimensions) {
    [this.graph, this.dimensions] = [graph, dimensions];
  }

  loss(batch: number, length: number, isCheckpointed: boolean): Tensor {
    const { graph } = this;
    const { depth, width, heads, vocabulary } = this.dimensions;
    const tokens = graph.input("tokens", [batch, length], "int64");
    const angles = ["cos", "sin"].map((name) => graph.input(name, [length, 1, width / heads], HALF));
    const table = graph.weight("embedding", [vocabulary, width]);
    let x = graph.product("embedding", [table, tokens], [batch, length, width]);
    for (let layer = 0; layer < depth; layer++) {
      const block = (input: Tensor): Tensor => this.block(layer, input, angles);
      x = isCheckpointed ? graph.checkpointed(x, block) : block(x);
    }
    const logits = graph.map("loss/float", [this.linear("logits", this.norm("norm", x), vocabulary)], {
      dataType: "float32",
    });
    const loss = graph.add("loss/nll_loss", [], [graph.map("loss/log_softmax", [logits], SAVES_OUTPUT)]);
    graph.hold(logits, x, ...this.copies);
    return loss;
  }

  private block(layer: number, x: Tensor, angles: Tensor[]): Tensor {
    const { graph } = this;
    this.layer = layer;
    const attended = this.attention("block/attention", this.norm("block/norm_0", x), angles);
    const middle = graph.sum("block/add_0", x, attended);
    const fed = this.feedForward("block/feed_forward", this.norm("block/norm_1", middle));
    return graph.sum("block/add_1", middle, fed);
  }

  private attention(name: string, x: Tensor, angles: Tensor[]): Tensor {
    const { graph } = this;
    const { width, heads, kvHeads } = this.dimensions;
    const [batch, length] = x.shape;
    const kvWidth = (width / heads) * kvHeads;
    const query = this.rotated(`${name}/query`, this.linear(`${name}/query`, x, width), angles);
    const key = this.rotated(`${name}/key`, this.linear(`${name}/key`, x, kvWidth), angles);
    const value = this.linear(`${name}/value`, x, kvWidth);
    // The square of scores is never stored: one number for each of its rows lets the gradient make it again.
    const rowSums = graph.source(`${name}/flash`, graph.tensor([batch, heads, length]));
    const context = graph.add(`${name}/flash`, query.shape, [query, key, value], {
      saves: (_, output) => [query, key, value, rowSums, output],
      gradientScratch: [
        graph.tensor([batch, heads, roundUpTo(length, FLASH_TILE)]),
        graph.tensor([batch, roundUpTo(length, FLASH_TILE), width]),
        // Heads that share their keys and values first get a gradient each.
        ...(kvHeads < heads ? [tensorLike(query), tensorLike(query)] : []),
      ],
    });
    const output = this.linear(`${name}/output`, context, width);
    graph.hold(query, key, value, x);
    return output;
  }

  private rotated(name: string, x: Tensor, [cos, sin]: Tensor[]): Tensor {
    const { graph } = this;
    const straight = graph.product(`${name}/rotate/mul`, [x, cos]);
    const turned = graph.product(`${name}/rotate/mul`, [graph.map(`${name}/rotate/roll`, [x]), sin]);
    const output = graph.sum(`${name}/rotate/add`, straight, turned);
    graph.hold(x);
    return output;
  }

  private feedForward(name: string, x: Tensor): Tensor {
    const { graph } = this;
    const { width, hidden } = this.dimensions;
    const gate = graph.map(`${name}/silu`, [this.linear(`${name}/gate`, x, hidden)], SAVES_INPUT);
    const gated = graph.product(`${name}/mul`, [gate, this.linear(`${name}/up`, x, hidden)]);
    const output = this.linear(`${name}/down`, gated, width);
    graph.hold(x);
    return output;
  }

  private norm(name: string, x: Tensor): Tensor {
    const { graph } = this;
    const squares = graph.map(`${name}/pow`, [x], {
      ...SAVES_INPUT,
      gradientScratch: [tensorLike(x), tensorLike(x)],
    });
    const mean = graph.add(`${name}/mean`, x.shape.with(-1, 1), [squares]);
    const unit = graph.product(`${name}/mul`, [x, graph.map(`${name}/rsqrt`, [mean], SAVES_OUTPUT)]);
    return graph.product(`${name}/scale`, [unit, graph.weight(`${this.layer}/${name}`, x.shape.slice(-1))]);
  }

  private linear(name: string, x: Tensor, width: number): Tensor {
    const { graph } = this;
    const halved = (tensor: Tensor): Tensor =>
      tensor.dataType === HALF ? tensor : graph.map(`${name}/autocast`, [tensor], { dataType: HALF });
    const copy = halved(graph.weight(`${this.layer}/${name}`, [width, Number(x.shape.at(-1))]));
    this.copies.push(copy);
    return graph.product(`${name}/linear`, [copy, halved(x)], x.shape.with(-1, width));
  }
}
