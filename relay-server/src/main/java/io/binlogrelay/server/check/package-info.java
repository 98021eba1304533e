/**
 * The check command's tests of a config: {@code LocalCheck} against this machine, {@code SourceCheck} against each
 * source, {@code PatternCheck} against the store. They change nothing, and say what would fix each fault.
 */
@NullMarked
package io.binlogrelay.server.check;

import org.jspecify.annotations.NullMarked;
