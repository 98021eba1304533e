/** Incidents that have hit people who run replication, each against the jar and real MySQL. See docs/guarantees.md. */
@NullMarked
package io.binlogrelay.it.faults;

import org.jspecify.annotations.NullMarked;
