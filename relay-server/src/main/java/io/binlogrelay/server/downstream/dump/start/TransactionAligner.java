package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.storage.lookup.Placement;

/**
 * Decides how to answer a request for a position inside a transaction. The client may be resuming after a lost link and
 * hold the transaction's first part, or be starting cold and hold nothing. Its request is the same either way, so the
 * answer has to be safe for both. "Inside a transaction" in docs/guarantees.md has the reason for each rule.
 */
final class TransactionAligner {
    sealed interface Alignment permits ServeFromThere, ResendTableMaps, TakeBack, Refusal {}

    /** Send from the requested position, as MySQL would. */
    record ServeFromThere() implements Alignment {}

    /** The same, after the Table_map events of the statement that is open there. */
    record ResendTableMaps() implements Alignment {}

    /** Send the whole transaction, through a {@link RewindMarker}. */
    record TakeBack() implements Alignment {}

    private TransactionAligner() {}

    /** @param replica the client is a MySQL replica, not a library or a tool */
    static Alignment align(
            RelayConfig.MidTransaction mode, boolean replica, Position asked, Placement.InsideTransaction inside) {
        if (mode == RelayConfig.MidTransaction.REFUSE) {
            return Refusal.insideTransaction(asked, inside, "the relay has mid_transaction = \"refuse\"");
        }
        if (!replica) {
            return new ResendTableMaps();
        }
        boolean canRollBack = inside.undoable() || !inside.changeBefore();
        if (inside.gtid() == null) {
            return canRollBack
                    ? new TakeBack()
                    : Refusal.insideTransaction(
                            asked, inside, "the replica may have applied a part that it cannot roll back");
        }
        // A replica that holds none of this transaction notices the missing GTID event and stops, so serving from
        // here is safe. If only the Xid is left it would not notice, so then it is taken back.
        return inside.atXid() || (canRollBack && mode == RelayConfig.MidTransaction.REWIND)
                ? new TakeBack()
                : new ServeFromThere();
    }
}
