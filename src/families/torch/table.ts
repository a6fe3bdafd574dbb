import { parseConf } from "../../allocator/torch/conf.js";
import type { Setting } from "../../model/setting.js";

/** The settings that only PyTorch's allocator has. It also heeds `limit` and `regions`. */
export interface TorchSettings {
  /** The value of `PYTORCH_CUDA_ALLOC_CONF`. */
  allocConf: string;
  /** As for `set_per_process_memory_fraction`. At 1, any in `allocConf` counts. */
  memoryFraction: number;
}

export const TORCH_SETTINGS: { readonly [Name in keyof TorchSettings]: Setting<TorchSettings[Name]> } = {
  allocConf: {
    key: "alloc_conf",
    label: "Settings",
    inSweep: "varied",
    kind: "text",
    noun: "string",
    example: "such as max_split_size_mb:128",
    check: parseConf,
    initial: "",
    help: "PyTorch's settings, as in PYTORCH_CUDA_ALLOC_CONF",
    phrase: (text) => text || "PyTorch's default settings",
  },
  memoryFraction: {
    key: "memory_fraction",
    label: "Memory fraction",
    kind: "fraction",
    initial: 1,
    isQuiet: true,
    help: "the share of the limit that PyTorch may reserve",
    phrase: (fraction) => `memory fraction ${fraction}`,
  },
};
