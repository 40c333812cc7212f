# The first process of a sandbox. When it ends, the kernel ends all the others.
#
# It takes orders on stdin, which closes when domgym ends for any reason, and answers on stdout.
# Its arguments are the screen's size and then the app's command. Only the app gets descriptors 3 and 4.

# Anywhere else, `kill -1` below would end all of the user's processes.
[ $$ = 1 ] || exit 1
screen=$1
shift

while read -r order; do
    case $order in
    prepare)
        kill -KILL -1 2>/dev/null
        wait
        rm -rf /tmp/.X0-lock /tmp/.X11-unix "$XDG_RUNTIME_DIR"
        mkdir -m 1777 /tmp/.X11-unix
        mkdir -m 700 "$XDG_RUNTIME_DIR"
        : >>/run/output
        # Xvfb closes descriptor 9 once it takes connections. Without GLX it starts three times as fast.
        display=$(Xvfb :0 -displayfd 9 -screen 0 "${screen}x24" -nolisten tcp -noreset -extension GLX \
            9>&1 >/dev/null 2>/run/errors 3<&- 4>&- </dev/null &)
        if [ -n "$display" ] && dbus-daemon --session --fork --address="$DBUS_SESSION_BUS_ADDRESS" \
            2>>/run/errors 3<&- 4>&- </dev/null; then
            echo ready
        else
            cat /run/errors >&2
            exit 1
        fi
        ;;
    start)
        {
            "$@" </dev/null >>/run/output 2>&1
            echo "ended $?"
        } 2>/dev/null &
        exec 3<&- 4>&-
        ;;
    esac
done
