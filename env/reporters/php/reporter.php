<?php

// Reports the lines and exceptions of each PHP request. `docs/reference/coverage.md` has the protocol.

declare(strict_types=1);

namespace Domgym;

final class Reporter
{
    private const MOST_LOGGED_BYTES = 1 << 18;
    /** How PHP writes a Throwable: its class, message, file, line and calls. */
    private const THROWABLE = '/(?:^|Uncaught |Next |[\]:] )([A-Za-z_][\w\\\\]*(?:Error|Exception)|Error|Exception)'
        . '(?:: (.*?))? in (\/[^\n]*?):(\d+)\nStack trace:\n((?:#\d+ [^\n]*\n?)+)/ms';
    private const UNCAUGHT = '/^Uncaught ([\w\\\\]+)(?:: (.*?))? in (\/[^\n]*?):(\d+)\nStack trace:\n((?:#\d+ [^\n]*\n?)+)/s';

    private static ?self $running = null;
    /** @var resource|false|null */
    private $report = null;
    /** @var resource|false What this request logs can be read from here. */
    private $log = false;
    private bool $isLogOurs = false;
    private bool $isDone = false;
    private ?string $request = null;

    public static function start(): void
    {
        if (self::$running !== null) {
            return;
        }
        $reporter = self::$running = new self();
        // The one that is registered last runs after the app's own.
        register_shutdown_function(static fn () => register_shutdown_function(static fn () => $reporter->finish()));
    }

    /** Files are opened now: the app may forbid it later, and an empty report makes domgym wait for the rest. */
    private function __construct()
    {
        if (PHP_SAPI !== 'cli') {
            $this->request = ($_SERVER['REQUEST_METHOD'] ?? '') . ' ' . ($_SERVER['REQUEST_URI'] ?? '');
            $this->report = self::openReport();
            $this->openLog();
        }
        if (self::canMeasure()) {
            \pcov\start();
        }
    }

    /** For when a shutdown function of the app's has called `exit`. */
    public function __destruct()
    {
        $this->finish();
    }

    private static function canMeasure(): bool
    {
        return extension_loaded('pcov') && ini_get('pcov.enabled');
    }

    /** @return resource|false */
    private static function openReport()
    {
        return @fopen(sprintf('%s/%020d-%d.json', get_cfg_var('domgym.reports'), hrtime(true), getmypid()), 'x');
    }

    private function openLog(): void
    {
        $path = (string) ini_get('error_log');
        if ($path === '' && ($this->log = @tmpfile())) {
            $this->isLogOurs = ini_set('error_log', stream_get_meta_data($this->log)['uri']) !== false;
        } elseif (str_starts_with($path, '/') && ($this->log = @fopen($path, 'a+'))) {
            fseek($this->log, 0, SEEK_END);
        }
    }

    private function finish(): void
    {
        if ($this->isDone) {
            return;
        }
        $this->isDone = true;
        // The app's handler must not see our warnings, nor its limit stop us.
        set_error_handler(static fn () => true);
        ini_set('memory_limit', '-1');
        $content = ['version' => 1, 'reporter' => 'PHP ' . PHP_VERSION];
        if (self::canMeasure()) {
            $content['files'] = (object) self::files();
        } else {
            $content['problem'] = 'it lacks the pcov extension, which Debian has as php-pcov';
        }
        $content['exceptions'] = $this->exceptions();
        if ($report = $this->report ?? self::openReport()) {
            fwrite($report, json_encode($content, JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES) . "\n");
            fclose($report);
        }
        restore_error_handler();
    }

    /** @return array<string, array{ran: int[], lines: int[]}> */
    private static function files(): array
    {
        \pcov\stop();
        $describe = static fn (array $lines) => ['ran' => array_keys($lines, 1, true), 'lines' => array_keys($lines)];
        return array_map($describe, \pcov\collect());
    }

    /** @return list<array<string, mixed>> */
    private function exceptions(): array
    {
        $logged = $this->log ? (string) stream_get_contents($this->log) : '';
        if ($this->isLogOurs && $logged !== '') {
            file_put_contents('php://stderr', $logged);
        }
        preg_match_all(self::THROWABLE, substr($logged, -self::MOST_LOGGED_BYTES), $found, PREG_SET_ORDER);
        $last = error_get_last();
        if ($last !== null && $last['type'] & (E_ERROR | E_PARSE | E_COMPILE_ERROR | E_USER_ERROR)) {
            $found[] = preg_match(self::UNCAUGHT, $last['message'], $uncaught)
                ? $uncaught
                : ['', 'Fatal error', $last['message'], $last['file'], (string) $last['line'], ''];
        }
        return array_map(fn (array $match) => $this->describe(...array_slice($match, 1)), $found);
    }

    /** @return array<string, mixed> */
    private function describe(string $type, string $message, string $file, string $line, string $calls): array
    {
        // PHP gives each function with the place that called it. Arguments are left out, as they may be secrets.
        preg_match_all('/^#\d+ (?:(\/.*?)\((\d+)\)|\[internal function\]): ([^(\n]*)/m', $calls, $found, PREG_SET_ORDER);
        $frames = [];
        foreach ([...$found, ['', '', '', '']] as [, $callerFile, $callerLine, $function]) {
            if ($file !== '') {
                $frames[] = ['file' => $file, 'line' => (int) $line, 'function' => $function];
            }
            [$file, $line] = [$callerFile, $callerLine];
        }
        return ['type' => $type, 'message' => $message, 'frames' => $frames, 'request' => $this->request];
    }
}
