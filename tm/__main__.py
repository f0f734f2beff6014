from tm.entry import main

raise SystemExit(main())
