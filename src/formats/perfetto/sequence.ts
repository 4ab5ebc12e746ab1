// What earlier packets of one writer have set up for its later ones.
import type { Message } from "./protobuf.ts";
import {
  ContextField,
  InternedField,
  OldDescriptionField,
  OldSpecificationsField,
  PacketField,
  SpecificationField,
} from "./schema.ts";

/** The older way to name rows and slices: by position, in lists to which each event may add. */
export class NameLists {
  readonly rows: (string | undefined)[] = [];
  readonly names: (string | undefined)[] = [];

  add(specifications: Message): void {
    for (const list of ["rows", "names"] as const) {
      for (const entry of specifications.messages(OldSpecificationsField[list]))
        this[list].push(entry.text(OldDescriptionField.name));
    }
  }
}

/** Valid until the writer says that it has cleared its state. */
export class SequenceState {
  readonly names = new Map<bigint, string | undefined>();
  readonly lists = new NameLists();
  readonly pidsByContext = new Map<bigint | undefined, number>();
  defaultClockId: bigint | undefined;

  add(packet: Message): void {
    const defaults = packet.message(PacketField.defaults);
    if (defaults) this.defaultClockId = defaults.integer(PacketField.clockId);
    for (const interned of packet.messages(PacketField.internedData)) {
      for (const entry of interned.messages(InternedField.specification))
        this.names.set(entry.integer(SpecificationField.iid) ?? 0n, entry.text(SpecificationField.name));
      for (const context of interned.messages(InternedField.context)) {
        const pid = context.integer(ContextField.pid);
        if (pid) this.pidsByContext.set(context.integer(ContextField.iid) ?? 0n, Number(pid));
      }
    }
  }
}
