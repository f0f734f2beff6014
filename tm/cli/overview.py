"""The commands by task: the order of `tm --help`, and the module that each is in."""

BY_TASK = {
    "Set up": {"init": "set_up", "approve": "set_up", "hook": "agents", "doctor": "doctor", "demo": "demo"},
    "When it breaks": {
        "status": "set_up",
        "rescue": "search",
        "bisect": "search",
        "find-good": "check",
        "verify": "check",
    },
    "Go back": {"goto": "go_back", "undo": "go_back", "open": "go_back", "recover": "go_back"},
    "Save": {"save": "history", "watch": "agents", "pin": "store"},
    "Look": {
        "tui": "replay",
        "timeline": "history",
        "show": "history",
        "diff": "go_back",
        "sessions": "sessions",
        "stats": "sessions",
        "log": "history",
    },
    "Share": {"export": "replay", "push": "share", "pull": "share", "mcp": "agents"},
    "Look after the store": {"gc": "store", "fsck": "store", "projects": "store"},
}
MODULES = {name: module for commands in BY_TASK.values() for name, module in commands.items()}
EXAMPLES = (
    ("tm init", "Once, in each project."),
    ("tm hook install", "Once, to save every step of your agent."),
    ("tm rescue --apply", "Undo only what broke, and keep the rest."),
    ("tm goto good", "Or go back to the last version that worked."),
)
