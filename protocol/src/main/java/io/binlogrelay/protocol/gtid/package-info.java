/** Global transaction identifiers and sets of them, in MySQL's text and binary forms. Start at {@code GtidSet}. */
@NullMarked
package io.binlogrelay.protocol.gtid;

import org.jspecify.annotations.NullMarked;
