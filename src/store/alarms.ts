import { errors } from "../protocol/errors.js";
import {
  AlarmAction,
  type AlarmMember,
  type AlarmRequest,
  AlarmType,
  type ClusterState,
} from "../protocol/generated/messages.js";

export function alarmName({ alarm }: AlarmMember): string {
  return Object.keys(AlarmType)[alarm] ?? String(alarm);
}

/** An alarm names the member that raised it, but acts on the whole cluster. */
export class Alarms {
  constructor(private readonly cluster: ClusterState) {}

  /** All of them for `AlarmType.NONE`. */
  list(type: number = AlarmType.NONE): AlarmMember[] {
    return this.cluster.alarms.filter(({ alarm }) => type === AlarmType.NONE || alarm === type);
  }

  get corrupt(): boolean {
    return this.#isRaised(AlarmType.CORRUPT);
  }

  /** Returns the alarm that was raised or cleared, if any. */
  change({ action, memberID, alarm }: AlarmRequest): AlarmMember[] {
    const others = this.cluster.alarms.filter((each) => each.memberID !== memberID || each.alarm !== alarm);
    const raising = action === AlarmAction.ACTIVATE;
    if (raising ? alarm === AlarmType.NONE : others.length === this.cluster.alarms.length) return [];
    this.cluster.alarms = raising ? [...others, { memberID, alarm }] : others;
    return [{ memberID, alarm }];
  }

  /** Throws if an alarm forbids a write that does, or does not, take more space. */
  checkWrite(grows: boolean): void {
    if (this.cluster.alarms.length === 0) return;
    if (this.corrupt) throw errors.corrupt;
    if (grows && this.#isRaised(AlarmType.NOSPACE)) throw errors.noSpace;
  }

  #isRaised(type: number): boolean {
    return this.cluster.alarms.some(({ alarm }) => alarm === type);
  }
}
