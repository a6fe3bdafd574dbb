import { BfcError, messageOf } from "../../base/errors.js";
import { Session } from "./session.js";

export interface Call {
  id: number;
  method: keyof Session;
  args: unknown[];
}

export type Reply =
  | { id: number; result: unknown }
  | { id: number; error: string }
  | { progress: { label: string; share: number | null } };

const reply = (message: Reply): void => self.postMessage(message);
const session = new Session((label, share) => reply({ progress: { label, share } }));

// Calls run one after another, although reading waits for its file.
let queue = Promise.resolve();
self.onmessage = ({ data: { id, method, args } }: MessageEvent<Call>) => {
  queue = queue.then(async () => {
    try {
      reply({ id, result: await Reflect.apply(session[method], session, args) });
    } catch (error) {
      reply({
        id,
        error: error instanceof BfcError ? error.message : `Something went wrong: ${messageOf(error)}`,
      });
    }
  });
};
