/** A small blocking MySQL client and binlog reader. It shares no code with the relay, so it can judge the relay. */
@NullMarked
package io.binlogrelay.it.wire;

import org.jspecify.annotations.NullMarked;
